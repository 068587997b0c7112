import datetime
import random

import pytest

START = datetime.datetime(2025, 3, 20, 23, 59, 58)
SECONDS = range(11)
HEADER = "timestamp, power.draw [W], utilization.gpu [%]\n"


def stamp(seconds, layout="%Y/%m/%d %H:%M:%S.%f"):
    return (START + datetime.timedelta(seconds=seconds)).strftime(layout)


def ramp(layout="%Y/%m/%d %H:%M:%S.%f", times=SECONDS):
    """100 W rising to 200 W over ten seconds, across midnight: 1,500 J."""
    return HEADER + "".join(f"{stamp(t, layout)}, {100 + 10 * i:.2f} W, 5 %\n" for i, t in enumerate(times))


def joules(box, log, *options):
    return [gpu["energy_j"] for gpu in box.json("energy", box.file("log", log), *options)["gpus"]]


@pytest.mark.parametrize(
    "log",
    [
        ramp(),
        ramp("%Y-%m-%dT%H:%M:%S.%f+02:00"),
        ramp("%d.%m.%Y %H:%M:%S.%f"),
        ramp("%m/%d/%Y %I:%M:%S %p"),
        ramp("%H:%M:%S"),
        ramp().replace(" W,", ",").replace(" [W]", ""),
        ramp().replace(",", ";").replace(".00 W", ",00 W").upper(),
        ramp().replace("\n", "\r\n").encode("utf-16"),
        "my run\n\n" + ramp().replace("150.00 W", "[N/A]").replace("5 %\n", "5 %\n" + HEADER, 1),
        ramp() + stamp(11)[:15],
        ramp().replace(", 5 %", "").replace(", utilization.gpu [%]", "") + stamp(11) + ", 21",
        ramp().replace("5 %\n", "5 %\n2025/03/20 23:" + HEADER, 1),
        ramp()
        .replace("power.draw [W]", "power.draw.instant [W]")
        .replace("utilization.gpu [%]", "power.draw [W]")
        .replace("%", "W"),
    ],
)
def test_logs_as_people_save_them(box, log):
    assert joules(box, log) == pytest.approx([1500])


def test_standard_input_and_a_part_of_the_log(box):
    (gpu,) = box.json("energy", "-", "--from", "2.5s", "--to", "00:00:03", input=ramp())["gpus"]
    assert (gpu["duration_s"], gpu["mean_power_w"], gpu["peak_power_w"]) == pytest.approx((2.5, 137.5, 150))


def test_gaps_are_bridged_and_clock_steps_are_not(box):
    for jump, energy, field in (
        (60, 1500 + 60 * 145, "long_gaps"),
        (-3600, 1500, "clock_steps"),
        (3600, 1500, "clock_steps"),
    ):
        log = box.file("log", ramp(times=[t + jump * (t > 4) for t in range(11)]))
        (gpu,) = box.json("energy", log)["gpus"]
        assert (gpu["energy_j"], gpu[field]) == (pytest.approx(energy), 1)


def in_turn(levels, rounds=200, lose=None):
    noise = random.Random(1)
    rows = [
        f"{stamp(0.1 * r + 0.004 * i)}, {w + noise.random() - 0.5:.2f} W, 0 %\n"
        for r in range(rounds)
        for i, w in enumerate(levels)
    ]
    return HEADER + "".join(row for number, row in enumerate(rows) if number != lose)


@pytest.mark.parametrize("levels", [(100,), (100, 100), (50, 300, 200), (60, 70, 80, 90, 60, 70, 80, 90)])
def test_gpus_without_an_index_are_split(box, levels):
    assert joules(box, in_turn(levels)) == pytest.approx([19.9 * watts for watts in levels], rel=0.01)


def test_a_lost_row_does_not_mix_the_gpus_up(box):
    assert joules(box, in_turn((100, 300, 200), 2000, lose=1000)) == pytest.approx([19990, 59970, 39980], rel=0.01)


def test_gpus_that_cannot_be_told_apart_are_refused(box):
    log = "".join(line.split(", ")[1] + "\n" for line in in_turn((50, 300, 200)).splitlines())
    box.fails(2, "--gpus 3", "energy", box.file("log", log), "--interval", "1s")
    assert joules(box, log, "--interval", "1s", "--gpus", 3) == pytest.approx([9950, 59700, 39800], rel=0.01)


def test_evenly_spaced_rows_are_one_gpus_though_their_power_ripples(box):
    def log(times):
        return "time,power_w\n" + "".join(f"{t:.2f},{(90, 110)[row % 2]}\n" for row, t in enumerate(times))

    assert joules(box, log(row * 0.137 for row in range(101))) == pytest.approx([1370])
    assert joules(box, log(range(101))) == pytest.approx([10000])
    for times in ([row // 2 for row in range(100)], [row // 2 + row % 2 * 0.4 for row in range(100)]):
        box.fails(2, "--gpus 2", "energy", box.file("log", log(times)))


def test_monitors(box):
    dmon = "#Date  Time  gpu  pwr  sm\n#YYYYMMDD HH:MM:SS Idx W %\n"
    dmon += "".join(
        f" {stamp(t, '%Y%m%d   %H:%M:%S')}  {gpu}  {100 * gpu + 50}  -\n" for t in range(5) for gpu in (0, 1)
    )
    assert joules(box, dmon + " 20250321 00:00:03 0") == [200, 600]
    dcgmi = "#Entity  POWER  SMCLK\nID  W\n" + "GPU 0  20.5  210\nGPU-I 3  N/A  N/A\n" * 3
    assert joules(box, dcgmi, "--interval", "2s") == [82]


@pytest.mark.parametrize("above", ["", "Policy: mine\nDriver, 550\n\nResetting device 0\none, two, three\n"])
@pytest.mark.parametrize("separator", [", ", ";", "\t", " "])
def test_a_log_without_a_header(box, above, separator):
    log = above + ramp().removeprefix(HEADER).replace(", ", separator)
    box.fails(2, "--columns", "energy", box.file("log", log))
    assert joules(box, log, "--columns", "timestamp,power.draw,utilization.gpu") == pytest.approx([1500])


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (ramp().replace("power.draw", "memory.used"), "no column for the power"),
        (ramp(times=[0]), "two times"),
        ("timestamp,index,power.draw\n1,,100\n1,1,150\n2,,100\n2,1,150\n", "only some rows"),
        ("timestamp,index,power.draw\n1,1,150\n2,,100\n3,1,150\n", "only some rows"),
        ("power.draw [W]\n5 W\n6 W\n", "--interval"),
        (ramp().replace("120.00", "12o.00"), "line 4, column 2"),
        (ramp("%M:%S.%f"), "line 2, column 1"),
        (ramp(times=range(10, -1, -1)), "order"),
        (HEADER + "03/04/2025 23:59:59, 5 W, 0\n04/04/2025 00:00:00, 5 W, 0\n", "ambiguous"),
    ],
)
def test_bad_logs_name_their_cause(box, log, cause):
    box.fails(2, cause, "energy", box.file("log", log))


def test_a_real_log_of_three_gpus(box, data):
    result = box.json("energy", data / "power-logs/multi_gpu_no_index_truncated.csv")
    assert [gpu["energy_j"] for gpu in result["gpus"]] == pytest.approx([60257, 63785, 65413], rel=0.002)
