import gzip

import pytest
from sweeps import csv_text, sweep_rows

ROWS = sweep_rows()
CLEAN = csv_text(ROWS)


def with_cell(line, column, value):
    rows = [list(row) for row in ROWS]
    rows[line - 1][column - 1] = value
    return csv_text(rows)


def grouped(mark):
    return [[f"{cell:,}".replace(",", mark) if isinstance(cell, int) else cell for cell in row] for row in ROWS]


def summary(label, divisor):
    time_s, power_w = (sum(float(row[column]) for row in ROWS[1:]) / divisor for column in (3, 4))
    return f"{label},,,{time_s:.3f},{power_w:.1f}\n"


SAME = {
    "semicolons and decimal commas": csv_text(ROWS, ";").replace(".", ","),
    "tabs": csv_text(ROWS, "\t"),
    "crlf": csv_text(ROWS, ending="\r\n"),
    "cr": csv_text(ROWS, ending="\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "big-endian utf-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "characters cut in two by a read": "#" + "€" * 70_000 + "\n" + CLEAN,
    "pairs cut in two by a read": ("😀" * 70_000 + "\n" + CLEAN).encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "titles": csv_text([["Device", "WORKLOAD", "Core (MHz)", "Time [s]", " Power W"], *ROWS[1:]]),
    "title and blank rows": 'Sweep of 3" cards, March\n,,,,\n\n' + CLEAN.replace("\n", "\n\n,,,,\n"),
    "repeated header and comments": CLEAN + "# again\n" + CLEAN,
    "spaces and trailing separators": csv_text(ROWS, " , ", ",\n"),
    "no last line ending": CLEAN.rstrip(),
    "quoted with grouping": csv_text([[f'"{cell}"' for cell in row] for row in grouped(",")]),
    "german grouping": csv_text(grouped("_"), ";").replace(".", ",").replace("1_", "1."),
    "french grouping": csv_text(grouped("\u202f"), ";").replace(".", ","),
    "units in cells": csv_text([ROWS[0]] + [[d, w, f"{c} MHz", f"{t} s", f"{p}W"] for d, w, c, t, p in ROWS[1:]]),
    "totals and averages below": CLEAN + "\n" + summary("TOTAL:", 1) + summary("Average", len(ROWS) - 1),
    "reordered": csv_text([row[::-1] for row in ROWS]),
}
REFUSED = {
    "line 4, column 4 (time_s): 'fast' is not a number": with_cell(4, 4, "fast"),
    "line 5, column 5 (power_w): it must be above 0": with_cell(5, 5, 0),
    "line 6, column 5 (power_w): the value is missing": with_cell(6, 5, "[N/A]"),
    "line 7, column 4 (time_s): 'inf' is not a number": with_cell(7, 4, "inf"),
    "line 8, column 2 (workload): the name is missing": with_cell(8, 2, ""),
    "line 3, column 6: the row has 6 cells": with_cell(3, 4, "2,5"),
    "line 31, column 4: the row has 3 cells": CLEAN[: CLEAN.rindex(",2")],
    "line 9, column 2: a quote is never closed": with_cell(9, 2, '"open'),
    "line 1: the header has no column for the power": csv_text([row[:-1] for row in ROWS]),
    "two columns called time_s": csv_text([[*row, row[3]] for row in ROWS]),
    "'1,500' is ambiguous": "workload;core_mhz;time_s;power_w\na;1,500;2;300\n",
    "line 2: this is not UTF-8": CLEAN.replace("memory", "mémoire").encode("latin-1"),
    "line 32: this is not UTF-8": (CLEAN + "€").encode()[:-1],
    "gzip data is damaged": gzip.compress(CLEAN.encode())[:-20],
    "Its columns are: a, b": "a,b\n1,2\n",
    "has no rows": csv_text(ROWS[:1]),
    "is empty": "",
    "longer than the limit": CLEAN + "x" * 2_000_000,
    "expands more than": gzip.compress(CLEAN.encode() + (b" " * 999 + b"\n") * 80_000),
    "line 2, column 11: malformed JSON": '{"measurements":\n[{"time_s"}]}',
    "nested more than": '{"a":' + "[" * 100_000,
    "must be above 0": '{"measurements": [{"time_s": -1}]}',
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_people_save_it_reads_the_same(box, name):
    expected = box.json("tune", "--replay", box.file("clean.csv", CLEAN))
    assert box.json("tune", "--replay", box.file("saved", SAME[name])) == expected


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_file_is_refused_with_its_place(box, cause):
    box.fails(2, cause, "tune", "--replay", box.file("bad", REFUSED[cause]))


def test_a_workload_with_the_name_of_a_total_is_kept(box):
    rows = "fft,900,2,100\nfft,1500,1,300\nmean,900,1,200\n" + "mean,1500,1.333,200\n" * 2
    assert box.json("import", "-", input="workload,core_mhz,time_s,power_w\n" + rows)["imported"] == 5


def test_standard_input_and_missing_files(box):
    assert len(box.json("tune", "--replay", "-", input=CLEAN)["results"]) == 3
    box.fails(2, "No such file", "tune", "--replay", "absent.csv")
    box.fails(2, "Is a directory", "tune", "--replay", ".")
