"""Power logs from other tools than nvidia-smi's query, and from people's own scripts."""

import pytest

SECONDS = range(11)


def lines(header, row):
    return header + "\n" + "".join(row(second) + "\n" for second in SECONDS)


def table(second):
    return f"""Thu Mar 20 12:00:{second:02} 2025
+-----------------------------------------------------------------------------------------+
| NVIDIA-SMI 550.54.15              Driver Version: 550.54.15      CUDA Version: 12.4     |
|-----------------------------------------+------------------------+----------------------+
| GPU  Name                 Persistence-M | Bus-Id          Disp.A | Volatile Uncorr. ECC |
| Fan  Temp   Perf          Pwr:Usage/Cap |           Memory-Usage | GPU-Util  Compute M. |
|=========================================+========================+======================|
|   0  Card                           On  |   00000000:01:00.0 Off |                    0 |
| N/A   50C    P0            300W /  400W |    1000MiB /  81920MiB |     99%      Default |
+-----------------------------------------+------------------------+----------------------+"""


def query(second):
    return f"""==============NVSMI LOG==============

Timestamp                                 : Thu Mar 20 12:00:{second:02} 2025
GPU 00000000:01:00.0
    GPU Power Readings
        Power Draw                        : 300.00 W
        Current Power Limit               : 400.00 W
    Module Power Readings
        Power Draw                        : N/A"""


ONE, TWO = [3000], [3000, 1000]
READ = {
    "own header": (lines("Time (s),GPU Power (W)", lambda t: f"{t},300"), ONE),
    "milliwatts in the header": (lines("time_ms,power_mw", lambda t: f"{t * 1000},300000"), ONE),
    "spaces": (lines("time power", lambda t: f"{t}   300.0"), ONE),
    "gpu_id": (lines("timestamp,gpu_id,power_w", lambda t: f"{t},0,300\n{t},1,100"), TWO),
    "a column each": (lines("timestamp,gpu0_power_w,gpu1_power_w", lambda t: f"{t},300,100"), TWO),
    "hosts": (lines("timestamp,host,index,power.draw", lambda t: f"{t},a,0,300\n{t},b,0,100"), TWO),
    "amd-smi": (lines("timestamp,gpu,power_usage", lambda t: f"{1742472000 + t},0,300\n{1742472000 + t},1,100"), TWO),
    "blocks": (lines("timestamp,power.draw", lambda t: f"{t},300") + "".join(f"{t},100\n" for t in SECONDS), TWO),
    "short rows": (lines("timestamp,device,power_w,power_cap_w", lambda t: f"{t},a,300\n{t},b,100\n{t},"), TWO),
    "rows of two widths": (lines("timestamp,power_w,remark", lambda t: f"{t},{600 * (t % 2)}" + t % 2 * ",up"), ONE),
    "a short row that is cut": (lines("timestamp,power_w,remark", lambda t: f"{t},300.5") + "11,30", [3005]),
    "one cut row among whole ones": (lines("time,power_w,fan", lambda t: f"{t}," + ("3" if t == 4 else "300,1")), ONE),
    "table": (lines("", table), ONE),
    "query": (lines("", query), ONE),
    "over the limit": (lines("timestamp,power.draw,power.limit", lambda t: f"{t},{2500 if t == 4 else 300},400"), ONE),
}
REFUSED = {
    "--column power_mw=power": lines("timestamp,power", lambda t: f"{t},200000"),
    "day numbers": lines("timestamp,power.draw", lambda t: f"{45736.5 + t / 86400:.8f},300"),
    "CodeCarbon": "timestamp,project_name,run_id,duration,emissions,cpu_power,gpu_power,gpu_energy\n1,a,b,1,1,1,1,1\n",
    "tegrastats": "RAM 2000/7620MB (lfb 2x4MB) SWAP 0/3810MB CPU [1%@729] GR3D_FREQ 0% VDD_IN 4000mW/4000mW\n" * 3,
}


def joules(box, log, *options):
    return [gpu["energy_j"] for gpu in box.json("energy", box.file("log", log), *options)["gpus"]]


@pytest.mark.parametrize("form", READ)
def test_each_form_gives_each_gpus_energy(box, form):
    log, expected = READ[form]
    assert joules(box, log) == pytest.approx(expected)


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_not_read_is_named(box, cause):
    box.fails(2, cause, "energy", box.file("log", REFUSED[cause]))


def test_the_option_that_a_refusal_shows_works(box):
    assert joules(box, REFUSED["--column power_mw=power"], "--column", "power_mw=power") == pytest.approx([2000])
    assert joules(box, REFUSED["day numbers"], "--column", "time_days=timestamp") == pytest.approx(ONE, rel=1e-3)
