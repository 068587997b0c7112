import pytest
from sandbox import BUILD
from sweeps import csv_text, sweep_rows


@pytest.fixture
def disk_full(box):
    """The path that makes the disk full while it exists. The store already has 30 rows."""
    box.run("import", box.file("sweep.csv", csv_text(sweep_rows())))
    box.env["LD_PRELOAD"] = str(BUILD / "stand-in/libfull_disk.so")
    return box.driver / "disk_full"


def test_a_gpu_is_restored_though_the_disk_fills_during_the_job(box, disk_full):
    said = box.run("run", "--set", "core_mhz=900,power_limit_w=200", "--", "touch", disk_full).stderr
    assert "was not stored" in said and "full" in said
    assert box.untouched() and not list(box.dir.glob("state/*.journal*"))


def test_an_export_that_does_not_fit_leaves_the_old_file(box, disk_full):
    old = box.file("out.csv", "the old export")
    # A store that is open elsewhere can be read without a write.
    reader = f"touch {disk_full}; {box.wattune} export --out out.csv"
    assert "No space left" in box.run("measure", "--", "sh", "-c", reader, status=1).stderr
    assert old.read_text() == "the old export" and not list(box.dir.glob("*.tmp"))


def test_an_import_that_does_not_fit_adds_nothing(box, disk_full):
    more = box.file("more.csv", csv_text(sweep_rows([("other", 0.5)])))
    disk_full.touch()
    box.fails(1, "results.db", "import", more)
    disk_full.unlink()
    assert len(box.stored()) == 30
