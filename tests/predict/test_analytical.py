import csv

import pytest
from kernels import profile, sweep, table

WANG = ("--model", "wang2018", "--gpu-spec", "gtx980")


def predict(box, rows, *options):
    return box.json("predict", box.file("profile.csv", table(rows)), *WANG, *options)


def at(result, core, mem):
    return next(p for p in result["predictions"] if p["setting"] == {"core_mhz": core, "mem_mhz": mem})


def test_one_profile_gives_the_grid_scaled_to_its_time(box):
    row = profile(core=800, mem=700)
    result = predict(box, [row])
    assert len(result["predictions"]) == 36
    assert at(result, 800, 700)["time_s"] == pytest.approx(row["time_s"])
    latency, service = 78.417 + 97.62, 805.03 / 1000 + 8.1762
    assert at(result, 1000, 1000)["cycles"] == pytest.approx(40 * service * 64 * 0.9 + latency)


@pytest.mark.parametrize(
    ("mix", "regime", "advice"),
    [
        ({}, "FULL_MEM", "memory bandwidth; the core clock can drop to 500 MHz."),
        ({"instructions": 50_000}, "FULL_COMP", "computation; the memory clock can drop to 500 MHz."),
        ({"occupancy": 0.1}, "LACK_WAIT", "memory latency"),
        ({"occupancy": 0.2, "transactions": 2, "instructions": 9000}, "LACK_NO_WAIT", "instruction latency"),
        ({"occupancy": 0.1, "transactions": 0}, "FULL_COMP", "computation"),
    ],
)
def test_says_what_bounds_a_kernel(box, mix, regime, advice):
    (workload,) = predict(box, [profile(**mix)])["workloads"]
    assert workload["regime"] == regime
    assert advice in workload["advice"]


def test_hints_add_their_terms(box):
    row = profile("a=b") | {"tex_cache_transactions": 80 * 10_000}
    plain, textured, hidden = (
        at(predict(box, [row], *hint), 1000, 1000)["cycles"]
        for hint in ((), ("--hint", "a=b=texture"), ("--hint", "a=b=hide-cold-miss"))
    )
    assert textured - plain == pytest.approx(80 * 64 * 0.9 / 8)
    assert plain - hidden == pytest.approx(78.417 + 97.62)
    box.fails(2, "cf_executed", "predict", "profile.csv", *WANG, "--hint", "a=b=branch")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"warps": 0}, "warps is 0"),
        ({"achieved_occupancy": 90}, "achieved_occupancy"),
        ({"inst_fp_64": -1}, "inst_fp_64"),
        ({"inst_per_warp": "NA"}, "lacks inst_per_warp"),
        ({"device": "Tesla V100"}, "Tesla V100"),
    ],
)
def test_bad_profiles_are_refused_by_name(box, change, cause):
    box.fails(2, cause, "predict", box.file("profile.csv", table([profile() | change])), *WANG)


def test_fitted_constants_describe_a_new_gpu(box):
    path = box.file("sweep.csv", table(sweep(device='New "GPU"')))
    fitted = box.json("fit", path, "--model", "wang2018", "--out", "new.toml")
    assert fitted["validation"]["unscaled_time_error"] < 0.03
    unseen = box.file("unseen.csv", table(sweep(3, seed=2, device='New "GPU"')))
    assert box.json("predict", unseen, "--model", "wang2018", "--gpu-spec", "new.toml")["time_error"] < 0.03

    text = (box.dir / "new.toml").read_text()
    for damaged, cause in (
        (text + "b_x = 1\n", "b_x: there is no such field"),
        (text.replace("sm_count", "# sm_count"), "sm_count: it is missing"),
        (text.replace("tex_units = ", "tex_units = -"), "tex_units: it must lie between"),
        (text + "[oops\n", "line 24"),
        ("a" + ".a" * 100_000 + " = 1\n", "nested"),
    ):
        box.fails(2, cause, "predict", unseen, "--model", "wang2018", "--gpu-spec", box.file("bad.toml", damaged))


def test_reproduces_the_published_cycles(box, data):
    hints = ("convolutionTexture=texture", "nn=hide-cold-miss", "reduction=branch")
    result = box.json("predict", data / "nv-dvfs/gtx980.csv", *WANG, *(f"--hint={hint}" for hint in hints))
    ours = {(p["workload"], *p["setting"].values()): p for p in result["predictions"]}
    with open(data / "nv-dvfs/published/gtx980-cycles.csv") as file:
        for row in csv.DictReader(file):
            got = ours[row["kernel"], int(row["coreF"]), int(row["memF"])]
            assert (got["cycles"], got["regime"]) == (pytest.approx(float(row["predict"]), rel=1e-5), row["type"])
