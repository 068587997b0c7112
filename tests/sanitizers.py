"""Under `./dev sanitize`, a report from any process fails the test, even if nobody reads that process's status."""

import os
import tempfile
from pathlib import Path

import pytest
from sandbox import BUILD

OPTIONS = ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS")
SANITIZED = "-fsanitize=" in (BUILD / "CMakeCache.txt").read_text()


def skip_if_sanitized(reason):
    return pytest.mark.skipif(SANITIZED, reason=f"under a sanitizer, {reason}")


def allow_crashes(box):
    """For a test whose kernel crashes on purpose."""
    for name in OPTIONS:
        box.env[name] += ":handle_segv=0"


@pytest.fixture(scope="session", autouse=True)
def sanitizer_reports():
    with tempfile.TemporaryDirectory() as folder:
        # Clang 14 misjudges the thread-local storage of a library that is loaded late, and crashes on it.
        for name in OPTIONS:
            os.environ[name] = f"log_path={folder}/report:intercept_tls_get_addr=0:{os.environ.get(name, '')}"
        yield Path(folder)


@pytest.fixture(autouse=True)
def no_sanitizer_report(sanitizer_reports):
    yield
    text = ""
    for report in sanitizer_reports.iterdir():
        text += report.read_text(errors="replace")
        report.unlink()
    # A process that is killed while it looks for leaks leaves notes that are no finding.
    assert "SUMMARY: " not in text and "runtime error" not in text, text
