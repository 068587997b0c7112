import csv
import io
import json
import random
import sqlite3

import pytest
from sweeps import csv_text, sweep_rows

AWKWARD = ["=1+1", "@x", "-2+3", "+a", "'q", "a,b", 'say "hi"', "two\nlines", " padded ", "#1", "é;\t", "007", "5", "x"]


def awkward_archive():
    pick = random.Random(1)
    measurements = [
        {
            "device": pick.choice(AWKWARD),
            "workload": pick.choice(AWKWARD),
            "setting": {"core_mhz": pick.randrange(1, 3000), "Tile": pick.choice([*AWKWARD, "", 5, -1.5])},
            "status": status,
            "detail": pick.choice(AWKWARD),
            "time_s": pick.lognormvariate(0, 9) if status == "ok" else None,
            "power_w": pick.choice([None, pick.uniform(1, 700)]),
            "counters": pick.choice([{}, {"dram_active": pick.random()}]),
            "origin": pick.choice(["measured", "simulated"]),
        }
        for status in pick.choices(["ok", "ok", "crashed"], k=300)
    ]
    return json.dumps({"measurements": measurements})


@pytest.mark.parametrize("name", ["out.csv", "out.json"])
def test_export_and_import_round_trip(box, name):
    box.run("measure", "--", *box.load("0.2:200"))
    box.run("measure", "--", "false", status=1)
    box.run("import", box.file("sweep.csv", csv_text(sweep_rows())), box.file("awkward.json", awkward_archive()))
    stored = box.stored()
    box.run("export", "--out", name)
    assert box.json("import", name)["imported"] == 0
    box.env["WATTUNE_DB"] = "second.db"
    assert box.json("import", name)["imported"] == len(stored) == 332
    assert box.stored() == stored


def test_an_exported_cell_is_never_a_formula(box):
    box.run("import", box.file("awkward.json", awkward_archive()))
    cells = {cell for row in csv.reader(io.StringIO(box.run("export").stdout)) for cell in row}
    assert "'=1+1" in cells and {cell for cell in cells if cell.startswith(tuple("=+-@\t"))} == {"-1.5"}


def test_best_settings_travel_in_json(box):
    best = {"name": "job", "device": "Stand-in GPU", "visible_device": "Stand-in GPU", "setting": {"core_mhz": 900}}
    box.run("import", box.file("best.json", json.dumps({"measurements": [], "bests": [best]})))
    box.run("export", "--out", "all.json")
    box.env["WATTUNE_DB"] = "second.db"
    box.run("import", "all.json")
    box.run("run", "--gpu", 0, "--name", "job", "--", *box.job())
    assert box.gpu()["last_core"] == 900 and "core_mhz=900" in box.run("list").stdout
    box.run("forget", "--name", "job")
    box.fails(2, "no setting is stored", "forget", "--name", "job")


def test_repeats_are_kept_but_a_second_import_adds_nothing(box):
    rows = sweep_rows()
    path = box.file("sweep.csv", csv_text(rows + rows[1:3]))
    assert [box.json("import", path)["imported"] for _ in range(2)] == [32, 0]
    assert [w["measurements"] for w in box.json("list")["workloads"]] == [12, 10, 10]


def test_an_import_with_a_bad_file_adds_nothing(box):
    good = csv_text(sweep_rows())
    box.fails(2, "line 32", "import", box.file("good.csv", good), box.file("bad.csv", good + "Card,x,1,2,none"))
    assert box.stored() == []


def test_the_store_is_private_and_has_no_environment(box):
    del box.env["WATTUNE_DB"]
    box.env.pop("XDG_DATA_HOME", None)
    box.env |= {"HOME": str(box.dir), "TOKEN": "secret-value"}
    box.run("measure", "--", "true")
    store = box.dir / ".local/share/wattune/results.db"
    assert (store.stat().st_mode & 0o77, store.parent.stat().st_mode & 0o77) == (0, 0)
    assert b"secret-value" not in store.read_bytes() and len(box.stored()) == 1


def test_eight_writers_at_once_lose_nothing(box):
    box.no_gpu()
    loop = f"for i in $(seq 10); do {box.wattune} measure -- true || echo failed; done"
    assert box.call("sh", "-c", f"for w in $(seq 8); do ({loop}) & done; wait").stdout == ""
    assert len(box.stored()) == 80


@pytest.mark.parametrize(
    "change, cause",
    [("PRAGMA user_version = 99", "newer Wattune"), ("PRAGMA application_id = 1", "not a Wattune store")],
)
def test_a_store_that_is_not_ours_to_change_is_left_untouched(box, change, cause):
    box.run("list")
    store = box.dir / "results.db"
    database = sqlite3.connect(store)
    database.execute(change)
    database.close()
    before = store.read_bytes()
    box.fails(2, cause, "measure", "--strict", "--", "touch", "ran")
    assert not (box.dir / "ran").exists()
    assert cause in box.run("measure", "--", "touch", "ran").stderr
    assert store.read_bytes() == before and (box.dir / "ran").exists()


def test_output_that_cannot_be_written_is_an_error(box):
    box.file("results.db", "my notes, which are long enough to be no empty database")
    box.fails(2, "not a Wattune store", "list")
    box.env["WATTUNE_DB"] = "good.db"
    box.fails(1, "No space left", "export", "--out", "/dev/full")
    box.fails(2, "would destroy", "export", "--out", "good.db")
