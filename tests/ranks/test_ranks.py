"""Real torchrun and MPI jobs on stand-in GPUs. How much they save is tested in simulated time."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from sandbox import BUILD, Sandbox, free_port, wait_until
from sanitizers import skip_if_sanitized

pytestmark = skip_if_sanitized("Python cannot load the module")
HERE = Path(__file__).parent
PATIENCE_S = 240


class Cluster:
    """Machines of two GPUs each, which differ in nothing but their stand-ins, locks and stores."""

    def __init__(self, folder, programs):
        self.folder, self.programs, self.machines, self.launchers = folder, programs, [], []

    def add_machine(self):
        (folder := self.folder / f"machine-{len(self.machines)}").mkdir()
        self.machines.append(machine := Sandbox(folder))
        machine.env |= {"PYTHONPATH": str(BUILD / "python"), "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
        machine.env["PYTHONDONTWRITEBYTECODE"] = "1"
        return machine

    def launch(self, *words, options=()):
        place = (
            f"--nnodes={len(self.machines)}",
            "--nproc_per_node=2",
            "--master_addr=127.0.0.1",
            f"--master_port={free_port()}",
        )
        for number, machine in enumerate(self.machines):
            command = [
                self.programs / "python",
                "-m",
                "torch.distributed.run",
                *place,
                f"--node_rank={number}",
                *options,
                *words,
            ]
            with open(machine.dir / "log", "w") as log:
                self.launchers.append(
                    subprocess.Popen(command, env=machine.env, cwd=machine.dir, stdout=log, stderr=log)
                )

    def logs(self):
        return "".join((machine.dir / "log").read_text() for machine in self.machines)

    def wait_for(self, condition):
        wait_until(lambda: condition() or any(launcher.poll() is not None for launcher in self.launchers), PATIENCE_S)
        assert condition(), self.logs()

    def end(self, stop=True):
        if stop:
            (self.folder / "stop").touch()
        assert [launcher.wait(PATIENCE_S) for launcher in self.launchers] == [0] * len(self.machines), self.logs()
        wait_until(lambda: all(machine.untouched() for machine in self.machines))
        return [json.loads(path.read_text()) for path in sorted(self.folder.glob("?.json"))]

    def is_tuned(self):
        return all(machine.gpu(gpu)["core_lock"] > 0 for machine in self.machines for gpu in (0, 1))


@pytest.fixture
def cluster(tmp_path, frameworks):
    made = Cluster(tmp_path, frameworks)
    made.add_machine()
    yield made
    for machine in made.machines:
        machine.signal_all(signal.SIGKILL)


def test_two_machines_act_as_one_with_a_guardian_each_and_stop_when_a_rank_leaves(cluster):
    cluster.add_machine()
    cluster.launch(HERE / "rank.py", "leaves", cluster.folder)
    cluster.wait_for(cluster.is_tuned)
    assert [len(machine.processes("wattune-guardian")) for machine in cluster.machines] == [1, 1]
    (cluster.folder / "fail").touch()
    ranks = cluster.end(stop=False)
    assert len(ranks) == 4 and all(
        rank["phases"][:2] == ["warm_up", "baseline"] and rank["energy_j"] > 0 for rank in ranks
    )
    assert not (cluster.machines[1].dir / "results.db").exists() and "WARNING:wattune" not in cluster.logs()


def test_a_machine_without_permission_leaves_the_whole_job_untouched(cluster):
    cluster.add_machine().set(denied=1)
    cluster.launch(HERE / "rank.py", "made early", cluster.folder)
    ranks = cluster.end(stop=False)
    assert len(ranks) == 4 and not (cluster.folder / "tuning-0").exists()
    assert "rank 2 cannot" in cluster.logs() and "no permission" in cluster.logs()


def test_after_a_rank_has_died_the_restarted_job_is_tuned_again(cluster):
    cluster.launch(HERE / "rank.py", "dies", cluster.folder, options=["--max-restarts=1"])
    cluster.wait_for(cluster.is_tuned)
    (cluster.folder / "fail").touch()
    cluster.wait_for(lambda: (cluster.folder / "tuning-1").exists() and cluster.is_tuned())
    assert len(cluster.end()) == 2


def test_a_tuner_in_one_rank_alone_tunes_the_gpu_that_it_names(cluster):
    cluster.launch(HERE / "rank.py", "only one", cluster.folder)
    cluster.wait_for((cluster.folder / "tuning-0").exists)
    cluster.end()
    assert cluster.machines[0].gpu(1)["writes"] == 0


@pytest.mark.parametrize("framework", ["hugging_face", "lightning"])
def test_a_callback_counts_tokens_pauses_and_logs_in_a_job_of_two_ranks(cluster, framework):
    cluster.launch(HERE / "framework.py", framework)
    cluster.end()
    for rank in (0, 1):
        seen = json.loads((cluster.machines[0].dir / f"{rank}.json").read_text())
        assert seen["work"] == [4 * 7] and seen["paused_while"] == [["evaluating", True], ["training", False]]
    logged = json.loads((cluster.machines[0].dir / "0.json").read_text())["logged"]
    assert any(row.get("wattune/gpu_energy_j", 0) > 0 and row["wattune/energy_saving"] > 0 for row in logged)


def test_importing_wattune_imports_no_framework(box, frameworks):
    check = "import sys, wattune; assert not {'torch', 'transformers', 'lightning'} & set(sys.modules)"
    assert (
        box.call(frameworks / "python", "-Bc", check, env=box.env | {"PYTHONPATH": str(BUILD / "python")}).returncode
        == 0
    )


MANY_RANKS = """
import threading, time
from wattune import _team

_team.JOIN_S = 100

class Store(dict):
    lock = threading.Lock()
    def set(self, key, value): self[key] = value
    def check(self, keys): return keys[0] in self
    def add(self, key, amount):
        with self.lock:
            self[key] = super().get(key, 0) + amount
            return self[key]

store = Store()
# An earlier attempt has left a team that was never whole.
store.set("wattune/0/leader", '"wattune/stale"')
teams = [_team.Team(store, rank, 300) for rank in reversed(range(300))]
for team in teams: team.join()
for number in range(1, 4):
    for team in teams: team.start(([team.rank * number, 1.0], [float(team.rank)]))
    for team in teams:
        while not (result := team.poll()): time.sleep(0.01)
        assert result == ([150 * 299 * number, 300], [299]), result
assert len(store) < 310
"""


def test_the_reduction_over_a_store_is_right_for_a_tree_of_several_levels(box):
    done = box.call(sys.executable, "-Bc", MANY_RANKS, env=box.env | {"PYTHONPATH": str(BUILD / "python")})
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("denied", [0, 1])
def test_the_mpi_example_tunes_both_ranks_gpus_or_just_runs(box, denied):
    if not (BUILD / "mpi_example").exists() or not os.path.exists("/usr/bin/mpirun.mpich"):
        pytest.skip("MPI was absent when the build was configured; ./dev install libmpich-dev")
    box.set(denied=denied)
    # Once both GPUs have been seen at a lower clock, the remaining steps are short.
    step = f"[ -e tuned ] || {box.tool} work $MPI_LOCALRANKID 0.1 0.6 > /dev/null"
    words = ["mpirun.mpich", "-n", "2", BUILD / "mpi_example", step, "60" if denied else "600"]
    job = subprocess.Popen(words, env=box.env, cwd=box.dir, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
    if not denied:
        wait_until(lambda: all(0 < box.gpu(gpu)["last_core"] < 1500 for gpu in (0, 1)), 60)
        box.file("tuned", "")
    output = job.communicate(timeout=PATIENCE_S)[0]
    assert job.returncode == 0 and box.untouched() and "phase off" * denied in output
