"""Ordinary users and sudo. Each test has mounts and a network of its own, where the stand-in is the system's NVML."""

import json
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from sandbox import BUILD, UUIDS, Sandbox, wait_until

USER = pwd.getpwnam("nobody")
AS_USER = f"setpriv --reuid {USER.pw_uid} --regid {USER.pw_gid} --clear-groups"
AS_SUDO_WOULD = f"env SUDO_UID={USER.pw_uid} SUDO_GID={USER.pw_gid}"
SET = "bin/wattune run --gpu 0 --set core_mhz=900"


@pytest.fixture
def machine():
    if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "--net", "true"], capture_output=True).returncode:
        pytest.skip("needs root and namespaces")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        box = Sandbox(folder)
        (folder / "bin").mkdir()
        for program in (box.wattune, BUILD / "wattune-guardian", box.tool):
            shutil.copy(program, folder / "bin")
        for library in box.driver.glob("lib*"):
            library.unlink()
        shutil.copy(BUILD / "stand-in/libstand_in_driver.so", box.driver / "libnvidia-ml.so.1")
        (box.driver / "libcuda.so.1").symlink_to("libnvidia-ml.so.1")
        (box.driver / "sudo").unlink()
        box.env["PATH"] += ":/usr/sbin:/sbin"
        folder.chmod(0o1777)
        (box.driver / "gpus").chmod(0o666)
        yield box


def isolated(box, script, sudoers=""):
    box.file("ld.conf", f"{box.driver}\n")
    box.file("sudoers", f"Defaults use_pty, !fqdn\n{sudoers}\n").chmod(0o440)
    setup = """set -e
        mount -t tmpfs none /run
        ldconfig -X -f ld.conf -C ld.cache 2>/dev/null
        mount --bind ld.cache /etc/ld.so.cache
        mount -t tmpfs -o mode=755 none /usr/local/bin
        [ ! -e /etc/sudoers ] || mount --bind sudoers /etc/sudoers
        set +e
    """
    return box.call("unshare", "--mount", "--net", "sh", "-c", setup + script)


def needs_sudo():
    if not shutil.which("sudo"):
        pytest.skip("sudo is not installed")


def test_only_the_guardian_is_raised_through_sudo(machine):
    needs_sudo()
    machine.set(root_only=1)
    job = "sh -c 'id -u; ls /run/wattune; bin/stand_in_tool show 0'"
    rule = f"nobody ALL=(root) NOPASSWD: {machine.dir}/bin/wattune-guardian"
    done = isolated(machine, f"{AS_USER} {SET} -- {job}", rule)
    assert done.returncode == 0, done.stderr
    uid, journal, _, knobs = done.stdout.splitlines()
    assert (int(uid), journal, json.loads(knobs)["core_lock"]) == (USER.pw_uid, f"{UUIDS[0]}.journal", 900)
    assert machine.untouched()


@pytest.mark.parametrize("allowed", ["/usr/local/bin", "bin"])
def test_the_rule_serves_whichever_root_owned_copy_it_names(machine, allowed):
    needs_sudo()
    machine.set(root_only=1)
    rule = f'nobody ALL=(root) NOPASSWD: {machine.dir / allowed}/wattune-guardian ""'
    done = isolated(machine, f"cp bin/wattune-guardian /usr/local/bin; {AS_USER} setsid {SET} -- true", rule)
    assert done.returncode == 0 and machine.gpu()["writes"] > 0 and machine.untouched(), done.stderr


def test_the_line_that_doctor_gives_is_one_that_sudo_takes(machine):
    needs_sudo()
    machine.set(root_only=1)
    (line,) = (
        line.strip()
        for line in isolated(machine, f"{AS_USER} bin/wattune doctor").stdout.splitlines()
        if "NOPASSWD" in line
    )
    assert isolated(machine, f"visudo -c && {AS_USER} setsid {SET} -- true", line).returncode == 0


@pytest.mark.parametrize("administrator", ["", AS_USER], ids=["root", "through sudo"])
def test_one_command_allows_a_user_and_keeps_earlier_rules(machine, administrator):
    needs_sudo()
    machine.set(root_only=1)
    script = f"""set -e
        mount -t tmpfs -o mode=755 none /etc/sudoers.d
        for who in %daemon nobody nobody; do {administrator} bin/wattune allow $who >/dev/null; done
        bin/wattune allow ALL 2>&1 | grep -q 'no user'
        echo '@includedir /etc/sudoers.d' >sudoers
        visudo -cq
        stat -c '%U %a' /usr/local/bin/* /etc/sudoers.d/*
        cut -d ' ' -f 1 /etc/sudoers.d/wattune
        {AS_USER} setsid {SET} -- true"""
    done = isolated(machine, script, "nobody ALL=(root) NOPASSWD: ALL\n@includedir /etc/sudoers.d")
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == ["root 755", "root 440", "%daemon", "nobody"]
    assert machine.gpu()["writes"] > 0 and machine.untouched()


def test_a_guardian_is_judged_by_its_protocol_not_its_release(machine):
    needs_sudo()
    machine.set(root_only=1)
    release = machine.run("--version").stdout.split()[1]
    assert release.encode() not in machine.call("bin/wattune-guardian").stdout.encode()
    machine.script("old", "echo wattune-guardian 0.1.0 listens on nothing")
    rule = 'nobody ALL=(root) NOPASSWD: /usr/local/bin/wattune-guardian ""'
    done = isolated(machine, f"cp old /usr/local/bin/wattune-guardian; {AS_USER} setsid {SET} -- true", rule)
    assert done.returncode == 3 and "speaks another protocol" in done.stderr


def in_container(box, script, volume=False):
    """Its /run, its home and, without a volume, its working folder vanish with it."""
    del box.env["WATTUNE_STATE_DIR"]
    (box.dir / "work").mkdir(exist_ok=True)
    (box.dir / "volume").mkdir(exist_ok=True)
    mount = "mount --bind volume work" if volume else "mount -t tmpfs none work"
    setup = f"mount -t tmpfs none /run; {mount}; cd work; HOME=/run/home PATH={box.dir}/bin:$PATH; exec {script}"
    words = ["unshare", "--mount", "--net", "--pid", "--fork", "--mount-proc", "sh", "-c", setup]
    process = subprocess.Popen(words, env=box.env, cwd=box.dir, stderr=subprocess.PIPE, text=True)
    box.env["WATTUNE_STATE_DIR"] = str(box.dir / "state")
    return process


def first_process_of(container):
    return int(Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text())


SLOW_TO_STOP = """wattune run --gpu 0 --set core_mhz=900,power_limit_w=200 -- sh -c 'trap "" TERM; sleep 60'"""


def test_docker_stop_finds_the_gpu_put_back_before_it_kills(machine):
    container = in_container(machine, SLOW_TO_STOP)
    wait_until(lambda: machine.processes("sleep"))
    assert machine.gpu()["core_lock"] == 900
    os.kill(first_process_of(container), signal.SIGTERM)
    wait_until(machine.untouched)
    assert machine.processes("sleep")
    os.kill(first_process_of(container), signal.SIGKILL)
    container.communicate()
    assert machine.untouched()


def test_a_container_that_keeps_nothing_says_first_how_to_undo(machine):
    machine.set(0, core_lock=1200, core_floor=1200)
    container = in_container(machine, SLOW_TO_STOP)
    wait_until(lambda: machine.processes("sleep"))
    os.kill(first_process_of(container), signal.SIGKILL)
    said = container.communicate()[1]
    assert f"-i {UUIDS[0]} -lgc 1200,1200" in said and "-pl 320" in said and "-v /run/wattune:/run/wattune" in said


def test_the_journal_goes_to_a_volume_and_serves_the_next_container(machine):
    container = in_container(machine, SLOW_TO_STOP, volume=True)
    wait_until(lambda: machine.processes("sleep"))
    # Otherwise the guardian may restore the GPU in the moment before the kernel ends it too.
    machine.signal_all(signal.SIGSTOP, "wattune-guardian")
    os.kill(first_process_of(container), signal.SIGKILL)
    assert "nvidia-smi" not in container.communicate()[1] and not machine.untouched()
    in_container(machine, "wattune restore", volume=True).communicate()
    assert machine.untouched()


def test_a_refusal_by_sudo_names_the_remedy(machine):
    needs_sudo()
    machine.set(root_only=1)
    done = isolated(machine, f"{AS_USER} setsid {SET} -- touch ran")
    assert done.returncode == 3 and "bin/wattune-guardian" in done.stderr and "permission" in done.stderr
    assert not (machine.dir / "ran").exists()


def test_under_sudo_the_job_and_the_files_are_the_users(machine):
    machine.set(root_only=1)
    # A guardian that honoured the library path would drive this other machine instead.
    decoy = machine.dir / "decoy"
    shutil.copytree(machine.driver, decoy)
    (decoy / "gpus").chmod(0o666)
    show = f"STAND_IN_DIR={machine.driver} bin/stand_in_tool show 0"
    job = f"sh -c 'id -u; id -G; echo $HOME; {show}'"
    done = isolated(
        machine, f"{AS_SUDO_WOULD} LD_LIBRARY_PATH={decoy} STAND_IN_DIR={decoy} {SET} --found none -- {job}"
    )
    assert done.returncode == 0, done.stderr
    uid, groups, home, knobs = done.stdout.splitlines()
    assert (int(uid), int(groups), home) == (USER.pw_uid, USER.pw_gid, USER.pw_dir)
    assert json.loads(knobs)["core_lock"] == 900 and machine.untouched()
    assert (machine.dir / "results.db").stat().st_uid == USER.pw_uid
    assert not (machine.dir / "state").exists()


def test_one_holder_across_users(machine):
    del machine.env["WATTUNE_STATE_DIR"]
    second = f"{AS_USER} env HOME={machine.dir} WATTUNE_DB=other.db {SET} -- true"
    done = isolated(machine, f"{SET} -- {second}")
    assert done.returncode == 3 and "another Wattune holds it" in done.stderr


def test_a_full_disk_changes_nothing_and_loses_nothing(machine):
    full = "mkdir disk; mount -t tmpfs -o size=256k none disk"
    fill = "cat /dev/zero > disk/filler 2>/dev/null"
    done = isolated(machine, f"{full}; {fill}; WATTUNE_STATE_DIR=disk {SET} -- touch ran")
    assert done.returncode == 1 and "No space left" in done.stderr
    assert machine.untouched() and not (machine.dir / "ran").exists()

    job = f"sh -c 'echo >> runs; [ $(wc -l < runs) = 5 ] && {fill}; bin/stand_in_tool work 0 0.2 0.6'"
    script = f"""{full}; export WATTUNE_DB=disk/results.db
        bin/wattune tune --gpu 0 -q -- {job}; echo $?; rm disk/filler; bin/wattune export | wc -l"""
    done = isolated(machine, script)
    assert done.stdout.split() == ["1", "5"] and "full" in done.stderr and machine.untouched()
