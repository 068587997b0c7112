"""--report never leaves Wattune waiting at a named pipe for good."""

import os
import select
import subprocess

import pytest

REPORTING = ("auto", "--report", "pipe", "--", "sh", "-c", "exit 7")


@pytest.fixture
def pipe(box):
    os.mkfifo(box.dir / "pipe")
    return box.dir / "pipe"


def test_a_reader_gets_the_whole_page(box, pipe):
    reader = subprocess.Popen(f"cat {pipe} > page.html", shell=True, cwd=box.dir)
    box.run(*REPORTING, status=7)
    assert reader.wait(60) == 0 and (box.dir / "page.html").read_text().rstrip().endswith("</html>")


def test_without_a_reader_the_jobs_status_is_still_returned(box, pipe):
    box.fails(7, "nobody reads this pipe", *REPORTING)


def test_a_signal_ends_the_wait_for_a_reader_that_does_not_read(box, pipe):
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as unread:
        process = box.start(*REPORTING)
        assert select.select([unread], [], [], 60)[0]
        process.terminate()
        assert process.wait(60) == 7
