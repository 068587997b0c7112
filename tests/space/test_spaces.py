import itertools
import json
import random

import pytest


def study(box, constraints=(), **parameters):
    lines = [f"{name} = {json.dumps(values)}" for name, values in parameters.items()]
    return box.file("study.toml", "\n".join([f"constraints = {json.dumps(constraints)}", "[parameters]", *lines]))


def listed(box, path):
    return [tuple(map(int, line.split(","))) for line in box.run("space", "--list", path).stdout.splitlines()[1:]]


def allowed(constraints, setting):
    try:
        return all(eval(constraint, setting) for constraint in constraints)
    except ZeroDivisionError:
        return False


def test_enumeration_agrees_with_brute_force(box):
    source = random.Random(2)
    shapes = ["{} % {} == 0", "{} * {} <= 12", "{} < {} + {} <= 9", "{} or {} / {} > 1", "{} in (1, 2, {})", "{} != 3"]
    sizes = set()
    for _ in range(40):
        parameters = {name: source.sample(range(-1, 7), source.randint(1, 5)) for name in source.sample("abcde", 5)}
        constraints = [shape.format(*source.choices("abcde", k=3)) for shape in source.sample(shapes, 3)]
        expected = [
            row for row in itertools.product(*parameters.values()) if allowed(constraints, dict(zip(parameters, row)))
        ]
        assert listed(box, study(box, constraints, **parameters)) == expected, (parameters, constraints)
        sizes.add(len(expected))
    assert len(sizes) > 15


def test_a_study_gives_values_in_every_way(box):
    path = box.file(
        "study",
        """runs = 3
        constraints = ["side * THREADS <= 4"]
        [parameters]
        side = { python = "[2**i for i in range(3)] + [1]" }
        [environment]
        THREADS = "1..2"
        """,
    )
    assert box.json("space", path) == {
        "valid": 5,
        "combinations": 6,
        "parameters": {"side": [1, 2, 4], "THREADS": [1, 2]},
    }
    assert "5 valid settings of 6 combinations" in box.run("space", path).stdout


def test_spelled_values_keep_their_spelling_and_their_meaning(box):
    path = study(box, ["scale * 2 < 3", "fast", "fast == 'true'"], scale=[1.0, 2.0], fast=[True, False])
    assert box.run("space", "--list", path).stdout == "scale,fast\n1.0,true\n"


def test_listed_text_is_no_formula(box):
    rows = box.run("space", "--list", study(box, cell=["=1+1", "a,b", -2])).stdout.splitlines()
    assert [row.strip('"') for row in rows] == ["cell", "'=1+1", "a,b", "-2"]


def test_an_error_counts_only_at_a_setting_that_nothing_rules_out(box):
    for constraints in itertools.permutations(["[1, 1][a]", "a + b < 2"]):
        assert listed(box, study(box, constraints, a=[0, 1, 2], b=[0, 1])) == [(0, 0), (0, 1), (1, 0)]
    box.fails(2, "index 2 is out of range, at a=2", "space", study(box, ["[1, 1][a]"], a=[0, 1, 2]))


def test_a_vast_product_is_pruned(box):
    constraints = [f"p{i} == p{i + 1}" for i in range(17)]
    space = box.json("space", study(box, constraints, **{f"p{i}": "1..10" for i in range(18)}))
    assert (space["valid"], space["combinations"]) == (10, 10**18)


@pytest.mark.parametrize(
    ("constraints", "parameters", "cause"),
    [
        (["a < sid"], {"a": [1]}, "there is no parameter 'sid'"),
        ([], {}, "at least one parameter"),
        ("a > 1", {"a": [1]}, "constraints: "),
        ([], dict.fromkeys("abcd", "1..1000"), "limit of 10000000 settings"),
        ([], dict.fromkeys("abcdefg", "1..1000"), "limit of 2**64 - 1 combinations"),
        ([], {f"p{i}": [1] for i in range(257)}, "limit of 256 in number"),
        (["a"] * 1001, {"a": [1]}, "limit of 1000 in number"),
        (["'x' * 10**6 in 'y' * a"], {"a": "100..1000"}, "limit of 10000000 steps"),
        (["'x' * 3000 in 'y' * (2000 + a)"], {"a": "1..1000"}, "limit of 500000000 steps"),
    ],
)
def test_refusals(box, constraints, parameters, cause):
    box.fails(2, cause, "space", study(box, constraints, **parameters))


def t1(box, *parameters, **more):
    return box.file("t1", json.dumps({"ConfigurationSpace": {"TuningParameters": parameters, **more}}))


def test_t1(box):
    parameters = {"Name": "x", "Values": "range(1, 4)"}, {"Name": "order", "Values": ["row", "column"]}
    path = t1(box, *parameters, Conditions=[{"Expression": "x == 2 or order == 'row'", "Parameters": ["x"]}])
    assert box.run("space", "--list", path).stdout.split() == ["x,order", "1,row", "2,row", "2,column", "3,row"]
    box.fails(2, "parameter 1: Values: it is missing", "space", t1(box, {"Name": "x"}))
    box.fails(2, "limit of 1000000 values", "space", t1(box, {"Name": "x", "Values": "range(10**15)"}))
    box.fails(2, "x is given twice", "space", t1(box, parameters[0], parameters[0]))
    box.fails(2, "ConfigurationSpace: it is missing", "space", box.file("other.json", "{}"))


def test_published_spaces(box, data):
    sizes = {path.stem: box.json("space", path)["valid"] for path in (data / "kernels/t1").glob("*.json")}
    assert sizes == {"convolution": 4362, "dedispersion": 11130, "gemm": 116928, "hotspot": 82984}
