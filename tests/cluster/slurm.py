"""A real one-node Slurm with two imaginary GPUs, on loopback in a network namespace of its own."""

import os
import shutil
import subprocess
from contextlib import contextmanager

from sandbox import wait_until

ARRAY_LIMIT = 3
SETTINGS = """
ClusterName=wattune SlurmctldHost=localhost(127.0.0.1) SlurmUser=root AuthInfo=socket={0}/munge
StateSaveLocation={0}/state SlurmdSpoolDir={0}/spool SlurmctldPidFile={0}/slurmctld.pid SlurmdPidFile={0}/slurmd.pid
ProctrackType=proctrack/linuxproc SelectType=select/cons_tres SelectTypeParameters=CR_CPU GresTypes=gpu
SlurmdParameters=config_overrides SchedulerParameters=batch_sched_delay=0,sched_interval=1 MailProg=/bin/true
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny KillWait=2 MaxArraySize={1}
"""
NODE = """
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 Gres=gpu:2
PartitionName=all Nodes=localhost Default=YES
"""
# getaddrinfo finds no IPv4 address while 127.0.0.1 is the only one.
START = """
hostname localhost && ip link set lo up && ip address add 127.0.0.2/8 dev lo || exit
mungekey --create --keyfile key
munged --foreground --force --key-file key --socket "$PWD/munge" --pid-file munge.pid --seed-file seed &
until [ -S munge ]; do sleep 0.1; done
slurmctld -D -c &
slurmd -D -N localhost &
read until_the_tests_end
kill $(jobs -p)
wait
"""


def why_unavailable():
    missing = [name for name in ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare") if not shutil.which(name)]
    if missing:
        return f"Slurm is not installed (no {missing[0]})"
    if os.geteuid() != 0 or subprocess.run(["unshare", "--net", "--uts", "true"]).returncode != 0:
        return "a private Slurm needs root and network namespaces"
    return None


@contextmanager
def running_slurm(folder):
    """Gives the words that run a command inside the cluster."""
    configuration = folder / "slurm.conf"
    configuration.write_text("\n".join(SETTINGS.format(folder, ARRAY_LIMIT).split()) + NODE)
    for gpu in (0, 1):
        (folder / f"nvidia{gpu}").symlink_to("/dev/null" if gpu else "/dev/zero")
    (folder / "gres.conf").write_text(f"Name=gpu File={folder}/nvidia[0-1] Flags=nvidia_gpu_env\n")
    variable = f"SLURM_CONF={configuration}"
    with (folder / "log").open("w") as log:
        words = ["unshare", "--net", "--uts", "env", variable, "bash", "-c", START]
        with subprocess.Popen(words, cwd=folder, stdin=subprocess.PIPE, stdout=log, stderr=log) as daemons:
            wait_until((folder / "munge").exists)
            inside = ["nsenter", f"--target={daemons.pid}", "--net", "--uts", "env", variable]
            wait_until(lambda: b"idle" in subprocess.run([*inside, "sinfo"], capture_output=True).stdout, 60)
            yield inside
