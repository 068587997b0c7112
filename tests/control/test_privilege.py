"""Ordinary users and sudo. Each test has mounts and a network of its own, where the stand-in is the system's NVML."""

import json
import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from sandbox import BUILD, UUIDS, Sandbox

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
        (box.driver / "sudo").unlink()
        box.env["PATH"] += ":/usr/sbin:/sbin"
        folder.chmod(0o777)
        (box.driver / "gpus").chmod(0o666)
        yield box


def isolated(box, script, sudoers=""):
    box.file("ld.conf", f"{box.driver}\n")
    box.file("sudoers", f"Defaults use_pty, !fqdn\n{sudoers}\n").chmod(0o440)
    setup = """set -e
        mount -t tmpfs none /run
        ldconfig -X -f ld.conf -C ld.cache 2>/dev/null
        mount --bind ld.cache /etc/ld.so.cache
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
    done = isolated(machine, f"{AS_SUDO_WOULD} LD_LIBRARY_PATH={decoy} STAND_IN_DIR={decoy} {SET} -- {job}")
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
