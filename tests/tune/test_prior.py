from statistics import mean

import pytest
from sandbox import DATA, OWN_TIME
from sweeps import csv_text, sweep_rows

LIVE = ("tune", "--gpu", 0, *OWN_TIME)


@pytest.fixture
def sweep(box):
    return box.file("sweep.csv", csv_text(sweep_rows([("job", 0.4)])))


def others(box, device="NVIDIA CARD", names=tuple("abcdefgh"), file="others.csv"):
    header, *rows = sweep_rows([(name, 0.4) for name in names])
    return box.file(file, csv_text([header] + [[device, *row[1:]] for row in rows]))


def tried(box, sweep, *priors):
    options = [word for prior in priors for word in ("--prior", prior)]
    (result,) = box.json("tune", "--replay", sweep, "--budget", 2, *options)["results"]
    return result["tried"][1]["core_mhz"]


def test_other_workloads_on_the_same_model_guide_a_replay(box, sweep):
    unguided = tried(box, sweep)
    assert tried(box, sweep, others(box)) == tried(box, sweep, others(box, "")) == 600 < unguided
    assert tried(box, sweep, others(box), others(box, "Card Ti", file="ti.csv")) == 600
    assert tried(box, sweep, "ti.csv") == tried(box, sweep, "none") == unguided
    assert not (box.dir / "results.db").exists()


def test_the_rows_being_tuned_are_never_the_prior(box, sweep):
    box.run("import", sweep)
    for prior in (sweep, "store", others(box, "", ["job"])):
        assert "no other workload" in box.run("tune", "--replay", sweep, "--prior", prior).stderr


def test_a_replay_uses_the_store_only_on_request(box, sweep):
    box.run("import", others(box))
    box.run("import", others(box, "Another", [f"w{i}" for i in range(250)]))
    assert tried(box, sweep, "store") == 600 < tried(box, sweep)


def test_a_bad_prior_is_refused_before_any_run(box, sweep):
    box.fails(2, "missing.csv", *LIVE, "--prior", "missing.csv", "--", *box.job())
    assert box.gpu()["runs"] == 0 and box.untouched()
    box.fails(2, "cannot be combined", "tune", "--replay", sweep, "--prior", "none", "--prior", "store")
    box.fails(2, "--simulate", "tune", "--simulate", "gemm", "--prior", "store")


def test_a_live_tuning_learns_from_the_store(box):
    def messages(name, budget, *options):
        return box.run(*LIVE, "--name", name, "--budget", budget, *options, "--", *box.job()).stderr

    assert "Guided" not in messages("first", 3)
    assert "Guided by 1 other workload " in messages("second", 3)
    assert "Guided by 1 other workload " in messages("second", 1)
    assert "Guided" not in messages("third", 1, "--prior", "none")


def test_a_resumed_tuning_keeps_the_prior_it_began_with(box):
    prior = others(box, "")
    box.run(*LIVE, "--budget", 3, "--prior", prior, "--max-time", "1.5s", "--", *box.job())
    prior.unlink()
    done = box.run(*LIVE, "--budget", 3, "--prior", prior, "--resume", "--", *box.job())
    assert "Guided by 8 other workloads" in done.stderr and "To use it" in done.stdout


@pytest.mark.skipif(not (DATA / "nv-dvfs").exists(), reason="the public recordings are absent")
def test_three_settings_near_the_oracle_on_the_recordings(box):
    summaries = [
        box.json("tune", "--replay", path, "--prior", path, "--budget", 3, "--max-slowdown", limit)["summary"][0]
        for path in (DATA / "nv-dvfs").glob("*.csv")
        for limit in ("5%", "10%")
    ]
    assert mean(summary["mean_saving"] / summary["oracle_saving"] for summary in summaries) > 0.95
