"""What `./dev package` has left in the folder that WATTUNE_DIST names, installed away from the checkout."""

import os
import platform
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from sandbox import OWN_TIME, ROOT

pytestmark = pytest.mark.skipif("WATTUNE_DIST" not in os.environ, reason="WATTUNE_DIST names no built packages")

DIST = Path(os.environ.get("WATTUNE_DIST", "")).resolve()
TOOLS = ROOT / "build-conda/package/bin"
RELEASE = ROOT / "build-conda/release"
TARGET = f"{platform.machine()}-conda-linux-gnu"
OLD_GLIBC = RELEASE / TARGET / "sysroot/lib64"
LOADER = "ld-linux-aarch64.so.1" if platform.machine() == "aarch64" else "ld-linux-x86-64.so.2"
LOOP = """
import subprocess, sys, wattune
with wattune.Tuner(gpu=0, warmup_steps=0) as tuner:
    for _ in range(600):
        subprocess.run(sys.argv[1:], capture_output=True)
        tuner.step()
        if tuner.status.setting: break
    print(tuner.status.setting)
"""


def succeed(box, *words):
    done = box.call(*words)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def tunes_a_job(box, wattune):
    box.wattune = wattune
    (result,) = box.json("tune", "--gpu", 0, "--name", "job", *OWN_TIME, "--", *box.job())["results"]
    box.run("run", "--gpu", 0, "--name", "job", "--", *box.job())
    assert box.gpu()["last_core"] == result["best"]["core_mhz"] < 1500 and box.untouched()


@pytest.fixture
def wheel():
    (path,) = DIST.glob(f"wattune-*-cp3{sys.version_info.minor}-*.whl")
    return path


@pytest.fixture
def venv(box, wheel):
    succeed(box, sys.executable, "-m", "venv", "venv")
    succeed(box, "venv/bin/pip", "install", "--no-index", wheel)
    return box.dir / "venv"


@pytest.fixture
def unpacked(box):
    (path,) = DIST.glob("wattune-*.tar.gz")
    with tarfile.open(path) as archive:
        archive.extractall(box.dir / "some folder")
    return next((box.dir / "some folder").iterdir())


def test_the_packages_are_small_and_fit_old_machines(box, wheel):
    assert all(path.stat().st_size < 15e6 for path in DIST.iterdir())
    assert '"manylinux_2_2' in succeed(box, TOOLS / "auditwheel", "show", wheel).split("platform tag:")[1]


def test_the_wheels_command_tunes_a_job(box, venv):
    tunes_a_job(box, venv / "bin/wattune")
    (notices,) = venv.rglob("THIRD_PARTY_NOTICES.txt")
    assert all(name in notices.read_text() for name in ("Chart.js", "eigen", "re2", "Redistribution"))


def test_a_job_inherits_nothing_from_the_wheels_launcher(box, venv):
    box.env = {name: value for name, value in box.env.items() if not name.startswith(("LANG", "LC_"))}
    job = ("sh", "-c", "grep SigIgn /proc/self/status; echo $LC_CTYPE")
    assert succeed(box, venv / "bin/wattune", "measure", "--", *job) == box.run("measure", "--", *job).stdout


def test_the_wheels_module_tunes_a_loop_and_survives_a_damaged_store(box, venv):
    box.file("results.db", "not a store" * 100)
    assert "core_mhz" in succeed(box, venv / "bin/python", "-c", LOOP, *box.job(seconds=0.05))
    assert box.untouched()


def test_the_guardian_needs_only_the_c_library(box, unpacked):
    lines = [line.split() for line in succeed(box, "objdump", "-p", unpacked / "bin/wattune-guardian").splitlines()]
    needed = {words[1].split(".")[0] for words in lines if words[:1] == ["NEEDED"]}
    assert needed <= {"libc", "libm", "libdl", "libpthread", "librt", LOADER.split(".")[0]}
    assert not any(words[:1] in (["RPATH"], ["RUNPATH"]) for words in lines)


def test_the_tarball_tunes_a_job_under_glibc_2_28(box, unpacked):
    # The stand-in driver has to be as old as the machine.
    driver = box.driver / "libnvidia-ml.so.1"
    sources = [ROOT / f"tests/stand_in/{name}.cpp" for name in ("nvml", "cuda", "machine")]
    compiler = RELEASE / f"bin/{TARGET}-c++"
    succeed(box, compiler, "-std=c++20", "-shared", "-fPIC", *sources, "-ldl", "-lpthread", "-o", "old.so")
    for link in box.driver.glob("lib*"):
        link.unlink()
        link.symlink_to(box.dir / "old.so")
    old = box.dir / "old"
    shutil.copytree(OLD_GLIBC, old, symlinks=True)
    for name in ("libstdc++.so.6", "libgcc_s.so.1", "libz.so.1"):
        shutil.copy(RELEASE / "lib" / name, old)
    for path in [*(unpacked / "bin").iterdir(), *(unpacked / "lib/wattune").iterdir(), driver.resolve()]:
        succeed(box, TOOLS / "patchelf", "--add-rpath", old, path)
    for path in (unpacked / "bin").iterdir():
        succeed(box, TOOLS / "patchelf", "--set-interpreter", old / LOADER, path)
    box.wattune = unpacked / "bin/wattune"
    assert f"{old}/libc-2.28.so" in box.run("measure", "--", "sh", "-c", "cat /proc/$PPID/maps").stdout
    tunes_a_job(box, box.wattune)


def test_a_program_links_against_the_tarballs_library(box, unpacked):
    flags = (f"-I{unpacked}/include", f"-L{unpacked}/lib", f"-Wl,-rpath,{unpacked}/lib", "-lwattune")
    succeed(box, "g++", "-std=c++20", ROOT / "examples/loop/loop.cpp", *flags, "-o", "loop")
    assert "joules" in succeed(box, "./loop", " ".join(map(str, box.job(seconds=0.05))) + " >/dev/null", 5)
