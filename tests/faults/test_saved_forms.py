"""Every reader gives the same result for a file in each form that people and spreadsheets save it in."""

import gzip
import re

import pytest
from samples import DOCUMENTS, FILE, TABLES


def decimal_commas(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(",", ";"))


def with_header(change):
    return lambda text: change(text[: text.index("\n")]) + text[text.index("\n") :]


ANY_FILE = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no last line ending": str.rstrip,
}
TABLE_FORMS = ANY_FILE | {
    "semicolons and decimal commas": decimal_commas,
    "tabs": lambda text: text.replace(",", "\t"),
    "upper case": with_header(str.upper),
    "lower case": with_header(str.lower),
    "rows of empty cells": lambda text: text.replace("\n", "\n,,\n"),
    "title row": lambda text: "Results, March\n" + text,
    "quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "all at once": lambda text: "\ufeff" + ("Results;;\n;;\n" + decimal_commas(text)).replace("\n", "\r\n"),
}
DOCUMENT_FORMS = ANY_FILE | {"tabs": lambda text: text.replace("  ", "\t").replace(" = ", "\t=\t")}
READERS = {name: (sample, TABLE_FORMS) for name, sample in TABLES.items()} | {
    name: (sample, DOCUMENT_FORMS) for name, sample in DOCUMENTS.items()
}


def outcome(box, sample, content, store):
    for name, text in (sample.beside | {FILE: content}).items():
        box.file(name, text)
    box.env["WATTUNE_DB"] = store
    done = box.call(box.wattune, *sample.command, "--json")
    if done.returncode != 0:
        return "refused", done.stderr
    text = box.run("export", "--json").stdout if sample.command[0] == "import" else done.stdout
    return "read", re.sub(r'"taken_at": *"[^"]*"', "", text)


@pytest.mark.parametrize("reader", READERS)
def test_every_form_of_a_file_reads_the_same(box, reader):
    sample, forms = READERS[reader]
    expected = outcome(box, sample, sample.text, "clean.db")
    assert expected[0] == "read", expected
    outcomes = {name: outcome(box, sample, save(sample.text), f"{name}.db") for name, save in forms.items()}
    assert {name: got for name, got in outcomes.items() if got != expected} == {}


@pytest.mark.parametrize(
    ("reader", "text"),
    [
        ("sweep", "workload;core_mhz;time_s;power_w\na;1,500;2;300\n"),
        ("ncu raw", "ID;Kernel Name;gpu__time_duration.sum\n;;us\n0;copy;1,500\n"),
        ("published power", "appName;coreF;memF;avg_power;modelled_power\nright;1,500;500;100;100\n"),
        ("power log", "timestamp;power.draw [W]\n1;1,500\n2;1,500\n"),
        ("marks", "start;end\n1,500;2,500\n"),
    ],
)
def test_a_number_that_could_be_either_is_named(box, reader, text):
    verdict, message = outcome(box, TABLES[reader], text, "results.db")
    assert verdict == "refused" and "'1,500' is ambiguous" in message


def test_a_row_that_only_one_published_table_has_is_named(box):
    cycles, power = TABLES["published cycles"].text, TABLES["published power"].text
    said = box.run("savings", box.file("cycles", cycles), box.file("power", power.replace("right,500", "Right,500")))
    assert "left out, such as 'Right' at core_mhz=500" in said.stderr


@pytest.mark.parametrize("command", [("defaults",), ("import",), ("report", "--out", "page.html")])
def test_a_pipe_serves_as_a_file(box, command):
    text = DOCUMENTS["Kernel Tuner cache"].text
    piped = box.json(*command, "/dev/stdin", input=text)
    box.env["WATTUNE_DB"] = "second.db"
    assert piped == box.json(*command, box.file("cache", text))
