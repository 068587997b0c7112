import json
import math

import jsonschema
import pytest
from caches import cache

TIMES = {(1, 1): 2.0, (1, 2): "CompilationFailedConfig", (2, 1): 0, (2, 2): "InvalidConfig", (3, 3): 4.0}


def imported(box, text):
    box.run("import", box.file("input", text))
    return [(run["setting"]["x"], run["status"], run["time_s"]) for run in box.stored()]


@pytest.mark.parametrize(
    "spoil",
    [
        str,
        lambda text: text[:-2] + ",",
        lambda text: text[:-2] + ', "4,4": {"x": 4, "ti',
        lambda text: json.dumps(json.loads(text), sort_keys=True),
    ],
)
def test_caches_closed_open_torn_and_sorted(box, spoil):
    assert imported(box, spoil(cache("GPU", TIMES))) == [
        (1, "ok", 0.002),
        (1, "compile_error", None),
        (2, "impossible_time", None),
        (3, "ok", 0.004),
    ]


def test_errors_energy_and_clocks_in_a_cache(box):
    entries = [
        {"x": 1, "nvml_gr_clock": 900, "time": 5.0, "nvml_energy": 0.5, "core_freq": 885},
        {"x": 2, "nvml_gr_clock": 900, "__error__": "RuntimeFailedConfig"},
    ]
    imported(
        box,
        json.dumps(
            {
                "device_name": "G",
                "kernel_name": "k",
                "tune_params_keys": ["x", "nvml_gr_clock"],
                "cache": dict(enumerate(entries)),
            }
        ),
    )
    good, bad = box.stored()
    assert (good["setting"], good["power_w"], good["counters"]) == ({"x": 1, "core_mhz": 900}, 100, {"core_freq": 885})
    assert bad["status"] == "failed"


def test_pythons_nan_and_infinity_are_unknown_figures(box):
    name = 'NaN \\" -Infinity \\'
    figures = [math.nan, math.inf, -math.inf, -2.5]
    # Enough rows that the words also straddle the pieces in which a file is read.
    entries = [{"x": x, "time": figures[x % 4] if x < 3 else 2.0, "rate": figures[x % 4]} for x in range(40_000)]
    header = {"device_name": name, "kernel_name": "k", "tune_params_keys": ["x"]}
    box.run("import", box.file("input", json.dumps(header | {"cache": dict(enumerate(entries))})))
    runs = box.stored()
    assert [run["status"] for run in runs] == ["no_time"] * 3 + ["ok"] * 39_997
    assert [run.get("counters", {}).get("rate") for run in runs] == [None, None, None, -2.5] * 10_000
    assert runs[0]["device"] == name
    box.fails(2, "malformed", "import", box.file("other", '{"tune_params_keys": [Nan], "cache": {}}'))


def test_t4_runtimes_that_are_no_number_are_left_out(box):
    result = {"configuration": {"x": 1}, "times": {"runtimes": [2, math.nan, 4]}, "invalidity": "correct"}
    assert imported(box, json.dumps({"results": [result]})) == [(1, "ok", 0.003)]


def test_t4_with_its_unit_last(box):
    result = {"configuration": {"x": 1}, "times": {"runtimes": [2, 4]}, "invalidity": "correct", "correctness": 1}
    text = json.dumps({"results": [result, result | {"correctness": 0}], "metadata": {"timeunit": "seconds"}})
    assert imported(box, text) == [(1, "ok", 3), (1, "wrong_result", None)]
    box.fails(2, "malformed", "import", box.file("torn", text[:60]))


@pytest.mark.parametrize("form", ["t4", "kernel-tuner"])
def test_exports_round_trip(box, form):
    before = imported(
        box, cache("GPU", {(1, 1): 2.0, (1, 2): "CompilationFailedConfig", (2, 2): "RuntimeFailedConfig"})
    )
    text = box.run("export", "--format", form).stdout
    box.run("import", box.file("other", cache("Other", TIMES)))
    box.fails(2, "--device", "export", "--format", form)
    box.env["WATTUNE_DB"] = str(box.dir / "second.db")
    assert imported(box, text) == before
    assert {(run["device"], run["workload"]) for run in box.stored()} == {("GPU", "kernel (64 x 64)")}


def test_t4_meets_its_schema(box, data):
    imported(box, cache("GPU", TIMES))
    schema = json.loads((data / "kernels/formats/T4-results-schema.json").read_text())
    jsonschema.validate(json.loads(box.run("export", "--format", "t4").stdout), schema)


def test_kernel_tuner_replays_our_cache(box):
    kernel_tuner = pytest.importorskip("kernel_tuner", reason="Kernel Tuner is not installed")
    imported(box, cache("GPU", {(1, 1): 2.0, (1, 2): "CompilationFailedConfig", (2, 1): 1.0, (2, 2): 4.0}))
    path = str(box.dir / "ours.json")
    box.run("export", "--format", "kernel-tuner", "--out", path)
    source, space = "__global__ void kernel() {}", {"x": [1, 2], "y": [1, 2]}
    _, outcome = kernel_tuner.tune_kernel(
        "kernel", source, (64, 64), [], space, cache=path, simulation_mode=True, quiet=True, block_size_names=["x", "y"]
    )
    assert (outcome["best_config"]["x"], outcome["best_config"]["time"]) == (2, 1.0)
