import re


def test_every_command_has_help_with_an_example(box):
    names = re.findall(r"^  ([a-z]+)  ", box.run("--help").stdout, re.MULTILINE)
    assert {"tune", "run", "measure"} <= set(names)
    for name in names:
        assert f"Example:\n  wattune {name}" in box.run(name, "--help").stdout
        box.fails(2, "no option --no-such", name, "--no-such")


def test_wrong_usage_says_what_to_type(box):
    box.fails(2, "no command 'tuna'", "tuna")
    box.fails(2, "put the command after --", "measure", "sleep", 1)
    assert box.run("measure", "--", "echo", "--json", "[a,b]", "--", "++").stdout == "--json [a,b] -- ++\n"


def test_the_common_options_come_first_and_are_few(box):
    common = box.run("tune", "--help").stdout.split("Common options:\n")[1].split("\n\n")[0]
    assert re.findall(r"^  (--\S+)", common, re.MULTILINE) == [
        "--max-slowdown",
        "--gpu",
        "--name",
        "--max-time",
        "--report",
    ]
