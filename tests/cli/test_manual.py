"""The manual has to match the program and the code."""

import re

from sandbox import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page.name, name, anchor)


def test_every_command_line_has_only_options_that_exist(box):
    commands = re.findall(r"^  ([a-z]+)  ", box.run("--help").stdout, re.MULTILINE)
    options = {name: set(re.findall(r"--[a-z-]+", box.run(name, "--help").stdout)) for name in commands}
    text = "".join(page.read_text() for page in PAGES).replace("\\\n", " ")
    lines = re.findall(r"(?:^ *|`)wattune ([a-z]+)([^`\n#]*)", text, re.MULTILINE)
    assert {name for name, _ in lines} == set(commands)
    for name, rest in lines:
        ours = re.sub(r"'[^']*'", "", rest).split(" -- ")[0]
        assert set(re.findall(r" (--[a-z-]+)", ours)) <= options[name], (name, rest)


def test_the_architecture_names_every_layer():
    text = (ROOT / "docs/architecture.md").read_text()
    assert [path.name for path in (ROOT / "src").iterdir() if path.is_dir() and f"`{path.name}/`" not in text] == []
