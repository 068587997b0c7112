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
