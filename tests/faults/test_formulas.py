"""No CSV that Wattune writes has a cell that a spreadsheet would run."""

import csv
import io
import json

import pytest

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "\r=1", " =1", "x,=1", 'x",=1', "x\n=1"]


def assert_guarded(text):
    cells = [cell for row in csv.reader(io.StringIO(text, newline="")) for cell in row]
    assert any("=1+1" in cell for cell in cells)
    assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))] == []


def study_of(box, values, **keys):
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    return box.file("study.toml", "\n".join([*lines, "[parameters]", f"-a = {json.dumps(values)}", 'b = ["=1+1"]']))


def test_an_export_guards_every_text_and_title(box):
    texts = ("device", "workload", "detail", "machine", "driver", "taken_at", "vendor", "architecture")
    runs = [
        dict.fromkeys(texts, text) | {"time_s": 1, "setting": {text: text}, "counters": {text: 1}} for text in FORMULAS
    ]
    box.run("import", box.file("runs.json", json.dumps({"measurements": runs})))
    box.run("export", "--out", "out.csv")
    assert_guarded((box.dir / "out.csv").read_bytes().decode())


@pytest.mark.parametrize("option", ["--export-csv", "--export-wide-csv"])
def test_a_benchmark_guards_commands_values_and_failures(box, option):
    box.script("driver/@job", "echo =1+1; exit 1")
    study = study_of(box, FORMULAS, commands=["true {-a} {b}", "@job {-a} {b}"], runs=1, warmup=0)
    box.run("bench", "--no-gpu", "--study", study, option, "out.csv", status=1)
    assert_guarded((box.dir / "out.csv").read_bytes().decode())


def test_a_listed_space_guards_names_and_values(box):
    assert_guarded(box.run("space", "--list", study_of(box, FORMULAS)).stdout)
