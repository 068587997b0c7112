"""Input that is too large, too deep or too well compressed is refused by name, within 1 GB of memory."""

import functools
import gzip
import resource
import subprocess

import pytest
from samples import LOG, MARKS, NCU, NVPROF, PROFILE, STEADY_LOG, WANG_AND_CHU
from sanitizers import skip_if_sanitized

pytestmark = skip_if_sanitized("memory cannot be capped")

SWEEP = "device,workload,core_mhz,time_s,power_w\n"
# The command that the file's name is added to, and a start that it accepts.
READERS = {
    "import": (("import",), SWEEP),
    "replay": (("tune", "--replay"), SWEEP),
    "savings": (("savings",), SWEEP),
    "defaults": (("defaults",), SWEEP),
    "report": (("report", "--out", "page.html"), SWEEP),
    "energy": (("energy",), LOG),
    "log": ((*PROFILE[:-1], "--marks", "marks", "--log"), STEADY_LOG),
    "marks": ((*PROFILE, "log", "--marks"), MARKS),
    "space": (("space",), "[parameters]\n"),
    "study": (("bench", "--study"), "[parameters]\n"),
    "gpu spec": (("savings", "profile", "--gpu-spec"), "name = 'Card'\n"),
    "model": (("predict", "profile", "--model"), '{"wattune_model": 1, "examples": ['),
}


@functools.cache
def packed_blanks():
    """2 GB in 4 MB. Members of a gzip file follow one another."""
    return gzip.compress((b" " * 99_999 + b"\n") * 10) * 2000


EXCESSES = {
    "long line": lambda start: start + "x" * 20_000_000,
    "many columns": lambda start: start.splitlines()[0] + ",c" * 400_000 + "\n",
    "open quote": lambda start: start + '"' + ("x" * 999 + "\n") * 20_000,
    "deep JSON": lambda start: '{"a":' + "[" * 500_000,
    "deep TOML": lambda start: "a = " + "[{a = " * 100_000,
    "dotted key": lambda start: "a." * 400_000 + "a = 1",
    "compressed": lambda start: gzip.compress(start.encode()) + packed_blanks(),
}


def refusal(box, reader, path, **options):
    """What Wattune says, or the status with which it did not refuse."""
    for name, text in {"log": STEADY_LOG, "marks": MARKS, "profile": WANG_AND_CHU}.items():
        box.file(name, text)
    cap = functools.partial(resource.setrlimit, resource.RLIMIT_AS, (10**9, 10**9))
    done = box.call(box.wattune, *READERS[reader][0], path, preexec_fn=cap, **options)
    return done.stderr if done.returncode == 2 else f"status {done.returncode}: {done.stderr[-200:].replace(path, '')}"


@pytest.mark.parametrize("reader", READERS)
def test_every_reader_refuses_every_excess(box, reader):
    said = {}
    for name, make in EXCESSES.items():
        box.file("excess", make(READERS[reader][1]))
        said[name] = refusal(box, reader, "excess")
    (box.dir / "excess").unlink()
    assert {name: text for name, text in said.items() if "excess" not in text or len(text) > 1000} == {}


# Each is a start, and a row that follows it for ever with its number for %d and 100,000 letters for %s.
LONG_NAMES = (SWEEP, "card,%d%s,900,1,100")
LONG_VALUES = ("device,workload,param:x,time_s,power_w\n", "card,job,%d%s,1,100")
LONG_DETAILS = ('{"measurements":[', '{"workload":"%d","time_s":1,"power_w":1,"gpus":[{"name":"%s"}]},')
BESTS = ('{"measurements":[],"bests":[', '{"name":"%d%s"},')
ENDLESS = {
    "replay names": LONG_NAMES,
    "replay details": LONG_DETAILS,
    "savings published": ("kernel,coreF,memF,avg_power,modelled_power\n", "%d%s,1,1,1,1"),
    "defaults names": (LONG_VALUES[0], "card,%d%s,1,1,100"),
    "defaults values": LONG_VALUES,
    "report values": LONG_VALUES,
    "import bests": BESTS,
    "import metrics": (NCU, "0,kernel,%d%s,inst,1"),
    "import kernels": (NVPROF, "card,%d%s,1,warps,Warps,1,1,1"),
    "model examples": (READERS["model"][1], '{"workload":"%d%s"},'),
    "marks phases": (f"start,end,phase:{'x' * 100_000}\n", "1,3,2%.0s%.0s"),
    "space values": ("[parameters]\n", 'x%d = "%s"'),
}


@pytest.mark.parametrize("case", ENDLESS)
def test_endless_input_meets_a_limit(box, case):
    start, row = ENDLESS[case]
    program = 'BEGIN { printf "%s", ARGV[1]; for (;;) printf ARGV[2] "\\n", ++n, ARGV[3] }'
    with subprocess.Popen(["awk", program, start, row, "x" * 100_000], stdout=subprocess.PIPE) as source:
        said = refusal(box, case.split()[0], "/dev/stdin", stdin=source.stdout)
        source.kill()
    assert "the limit of" in said, said
