import shutil

import pytest
from sandbox import BUILD, ROOT
from sanitizers import skip_if_sanitized

pytestmark = skip_if_sanitized("there is no library to install")

CONSUMER = f"""cmake_minimum_required(VERSION 3.20)
project(consumer CXX)
set(CMAKE_CXX_STANDARD 20)
find_package(wattune 0.1 REQUIRED)
add_executable(loop {ROOT}/examples/loop/loop.cpp)
target_link_libraries(loop wattune::wattune)
"""


def succeed(box, *words, **options):
    done = box.call(*words, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture
def prefix(box):
    succeed(box, "cmake", "--install", BUILD, "--prefix", box.dir / "first")
    return (box.dir / "first").rename(box.dir / "moved prefix")


def test_the_example_links_against_a_moved_install_and_finds_the_guardian(box, prefix):
    box.file("CMakeLists.txt", CONSUMER)
    succeed(box, "cmake", "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    succeed(box, "cmake", "--build", "out")
    done = succeed(box, "out/loop", " ".join(map(str, box.job(seconds=0.05))) + " >/dev/null", 5)
    assert "joules" in done.stdout
    assert done.stderr == ""
    assert "re2" not in succeed(box, "ldd", "out/loop").stdout


def test_the_manual_and_completions_know_the_options(box, prefix):
    assert r"\-\-max\-slowdown" in (prefix / "share/man/man1/wattune.1").read_text()
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _wattune "$1"; echo "${COMPREPLY[@]}"'
    complete = ("bash", "-c", script, prefix / "share/bash-completion/completions/wattune", prefix / "bin/wattune")
    assert succeed(box, *complete, "pr").stdout == "profile predict\n"
    assert succeed(box, *complete, "bench", "--par").stdout == "--param\n"


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is not installed")
def test_cpack_makes_a_deb(box):
    succeed(box, "cpack", "--config", BUILD / "CPackConfig.cmake", "-B", "out")
    (package,) = (box.dir / "out").glob("*.deb")
    assert "./usr/bin/wattune-guardian" in succeed(box, "dpkg", "-c", package).stdout
    assert "libsqlite3" in succeed(box, "dpkg", "-f", package, "Depends").stdout
