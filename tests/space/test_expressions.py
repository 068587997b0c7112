import json
import random

import pytest
from python_oracle import VARIABLES, Unsuitable, generate, outcome

BATCH = 500


def study(box, texts):
    """Setting k is valid where text k holds."""
    lines = [
        f"constraints = {json.dumps([f'case != {k} or ({text})' for k, text in enumerate(texts)])}",
        "[parameters]",
    ]
    lines += [f"{name} = [{json.dumps(value)}]" for name, value in VARIABLES.items()]
    return box.file("study.toml", "\n".join([*lines, f"case = {list(range(len(texts)))}"]))


def holding(box, texts):
    found = []
    for start in range(0, len(texts), BATCH):
        settings = box.json("space", "--list", study(box, texts[start : start + BATCH]))["settings"]
        found += [texts[start + setting["case"]] for setting in settings]
    return found


@pytest.fixture(scope="module")
def generated():
    source = random.Random(1)
    texts = [generate(source, source.choice("NNNS"), source.randint(1, 3)) for _ in range(5000)]
    outcomes = {text: outcome(text) for text in texts}
    return {text: value for text, value in outcomes.items() if not isinstance(value, Unsuitable)}


def claim(text, value):
    # A float differs from the equal int in that adding a tiny int is lost at 2**62.
    if isinstance(value, int | float) and 0 <= value < 2**61:
        return f"[(v, v + 2**62 + 1 == v + 2**62) for v in [({text})]] == [({value!r}, {isinstance(value, float)})]"
    return f"({text}) == {value!r}".replace("-9223372036854775808", "(-9223372036854775807 - 1)")


def test_values_are_pythons(box, generated):
    claims = [claim(text, value) for text, value in generated.items() if not isinstance(value, Exception)]
    assert len(claims) > 2500
    assert set(claims) - set(holding(box, claims)) == set()


def test_division_by_zero_is_where_python_has_it(box, generated):
    texts = [f"[({text})]" for text, value in generated.items() if isinstance(value, ZeroDivisionError)]
    assert len(texts) > 100
    assert holding(box, texts) == []


def test_what_python_refuses_is_refused(box, generated):
    errors = {text: value for text, value in generated.items() if isinstance(value, Exception)}
    texts = [text for text, error in errors.items() if not isinstance(error, ZeroDivisionError)][:200]
    assert {type(errors[text]) for text in texts} >= {TypeError, OverflowError, IndexError, ValueError, SyntaxError}
    assert [text for text in texts if box.call(box.wattune, "space", study(box, [text])).returncode != 2] == []


def test_corners(box):
    texts = [
        *("-2 ** 2", "2 ** -1", "2 ** 3 ** 2", "(-2) ** 63 + 1", "-1 << 63 < 0", "-7 // 2", "-7 % 2", "7.5 % -2"),
        *("1 // 0.1", "big / 3", "big > 2.0 ** 62", "big in range(1, big + 1, 2)", "len(range(-big, 5, 7))"),
        *("sum(i * i for i in range(4))", "[a for a in range(a)]", "0 and 1 / 0", "3 < 2 < 1 / 0", "'né'[-1]"),
    ]
    claims = [claim(text, outcome(text, make_range=range)) for text in texts]
    assert holding(box, claims) == claims


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("open('notes.txt')", "there is no function 'open'"),
        ("a.real", "there is no parameter 'a.real'"),
        ("lambda: 1", "'lambda' is not expected"),
        ("a = 1", "'=' is not expected at column"),
        ("'open", "closing quote"),
        ("010", "is not a number"),
        ("abs(1, 2)", "abs cannot take 2 arguments"),
        ("9 ** 9 ** 9", "limit of 64 bits"),
        ("9223372036854775808", "limit of 64 bits"),
        ("[0] * 10 ** 12", "limit of 10000000 steps"),
        ("[0 for i in range(10 ** 4) for j in range(10 ** 4) if 0]", "limit of 10000000 steps"),
        ("[[[0] * 999] * 999] * 999 == [[[0] * 999] * 999] * 999", "limit of 10000000 steps"),
        pytest.param("(" * 9000 + "1" + ")" * 9000, "limit of 200 levels", id="brackets"),
        pytest.param("-" * 9000 + "1", "limit of 200 levels", id="signs"),
        pytest.param("1" + "+1" * 9000, "limit of 200 levels", id="terms"),
        pytest.param("[1" + " for i in [1]" * 3000 + "]", "limit of 200 levels", id="loops"),
        pytest.param("[" + "1," * 40000 + "]", "limit of 65536 bytes", id="length"),
    ],
)
def test_refusals_name_the_cause(box, text, cause):
    box.fails(2, cause, "space", study(box, [text]))
