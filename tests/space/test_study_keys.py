import pytest

TABLE = "[parameters]\nx = [1, 2]\n"
READERS = {
    "space": ("space", "study.toml"),
    "tune --space": ("tune", "--space", "study.toml", "--", "echo", "{x}"),
    "tune --study": ("tune", "--study", "study.toml", "--", "echo", "{x}"),
    "bench": ("bench", "--study", "study.toml", "echo {x}"),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    "study, cause",
    [
        ('constrains = ["x < 2"]\n' + TABLE, "constrains: there is no such field"),
        (TABLE + 'constraints = ["x < 2"]\n', "Move it above"),
        (TABLE + "budget = 20\n", "Move it above"),
        (TABLE + '[environment]\nA = [1]\ntimeout = "5s"\n', "Move it above"),
    ],
)
def test_an_unknown_or_misplaced_key_is_an_error(box, reader, study, cause):
    box.file("study.toml", study)
    box.fails(2, cause, *READERS[reader])


def test_a_parameter_may_have_an_options_name(box):
    box.file("study.toml", 'command = "run {runs}"\nbudget = 3\n' + TABLE + "seed = [1, 2, 3]\nruns = 5\n")
    assert "6 valid settings" in box.run("space", "study.toml").stdout
