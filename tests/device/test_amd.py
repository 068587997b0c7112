"""AMD GPUs: stand-ins that keep state and refuse as the driver does, and captures of real cards' files."""

import json
import os
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from amd_tree import LOCKED_RADEON, MI210, MI250X, MI300X, RADEON, TWEAKED_RADEON, plug_in_amd, writes
from auto.watching import result_of, start_auto, wait_for_witness
from sandbox import BUILD, OWN_TIME, UUIDS, true_joules
from sanitizers import skip_if_sanitized

pytestmark = skip_if_sanitized("the stand-in has to be preloaded")
RANGE, LEVEL = "pp_od_clk_voltage", "power_dpm_force_performance_level"


def uuid(number):
    return f"GPU-{0xABC0 + number:016x}"


def listed(box, *args, **variables):
    return [device["uuid"] for device in box.json("devices", *args, env=box.env | variables)["devices"]]


def seen_by_job(box, *args, **variables):
    show = 'echo "${ROCR_VISIBLE_DEVICES-unset} ${HIP_VISIBLE_DEVICES-unset} ${CUDA_VISIBLE_DEVICES-unset}"'
    return box.run("measure", *args, "--", "sh", "-c", show, env=box.env | variables).stdout.rstrip("\n")


@pytest.mark.parametrize(
    "card, uses_counter",
    [
        (RADEON, False),
        (RADEON | {"metrics_version": 3, "has_counter": 1, "counter_gain": 1000}, False),
        (MI210, True),
        (MI210 | {"id": "738C", "window_s": 0.25}, False),
        *((MI300X | {"metrics_version": version}, version < 10) for version in (4, 5, 6, 8, 9, 10)),
        (MI300X | {"id": "75A3", "metrics_version": 9}, True),
        (MI300X | {"counter_gain": 3}, False),
    ],
)
def test_energy_comes_from_the_counter_only_where_that_is_sound(box, card, uses_counter):
    plug_in_amd(box, card)
    run = box.json("measure", "--", *box.load("0.5:150", "1.5:300"))
    (device,) = run["devices"]
    assert run["gpu_energy_j"] == pytest.approx(true_joules(run["time_s"], 525, 2), rel=0.05)
    assert (device["counter_energy_j"] == device["energy_j"]) == uses_counter


@pytest.mark.parametrize("card", [RADEON, TWEAKED_RADEON, MI300X])
def test_a_job_is_tuned_and_run_and_everything_comes_back(box, card):
    plug_in_amd(box, card)
    found = box.knobs()
    job = ("--", *box.job(seconds=0.8))
    best = box.json("tune", *OWN_TIME, "--budget", 3, *job)["results"][0]["best"]
    assert box.knobs() == found and 800 < best["core_mhz"] < 1400
    box.run("run", *job)
    assert box.gpu()["last_core"] == best["core_mhz"] and box.knobs() == found
    assert f"{RANGE} r" not in writes(box)


def test_the_writes_are_those_that_the_driver_documents(box):
    plug_in_amd(box, MI210)
    box.run("run", "--set", "core_mhz=1200,power_limit_w=200.7", "--", "true")
    lowering = [f"{LEVEL} manual", f"{RANGE} s 0 600", f"{RANGE} s 1 1200", f"{RANGE} c", "power1_cap 200000000"]
    restoring = [f"{RANGE} s 0 600", f"{RANGE} s 1 1500", f"{RANGE} c", f"{LEVEL} auto", "power1_cap 320000000"]
    assert writes(box) == lowering + restoring


@pytest.mark.parametrize("card", [MI210, TWEAKED_RADEON])
@pytest.mark.parametrize("count", range(1, 7))
def test_a_guardian_that_dies_between_any_two_writes_leaves_nothing_changed(box, card, count):
    plug_in_amd(box, card)
    found = box.knobs()
    box.set(0, dies_after_writes=count)
    box.call(box.wattune, "run", "--set", "core_mhz=900", "--", "true")
    assert len(writes(box)) >= count
    box.run("restore")
    assert box.knobs() == found


@pytest.mark.parametrize("card", [RADEON, TWEAKED_RADEON])
def test_a_radeons_level_is_never_written(box, card):
    plug_in_amd(box, card)
    box.run("run", "--set", "core_mhz=900", "--", *box.job())
    assert box.gpu()["last_core"] == 900 and {line.split()[0] for line in writes(box)} == {RANGE}


def test_an_older_journal_restores_a_radeons_range_but_not_its_level(box):
    plug_in_amd(box, RADEON | {"amd_level": 1, "od_ceiling": 900, "core_lock": 900})
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    entry = {"version": 2, "uuid": uuid(0), "vendor": "amd", "boot": boot, "guardian_pid": 1, "guardian_started": 1}
    entry |= {"found": {"core_range": [600, 1500, 1]}, "written": {"core_range": [[600, 900, 2]]}, "doubts": {}}
    box.file(f"state/{uuid(0)}.journal", json.dumps(entry))
    box.run("restore")
    assert (box.gpu()["core_lock"], box.gpu()["game_clock_cap"]) == (1500, 0)


def test_a_suspended_radeon_is_measured_tuned_and_restored(box):
    plug_in_amd(box, RADEON | {"suspends": 5})
    found = box.knobs()
    suspend = (box.tool, "set", 0, "awake_until=0")
    assert listed(box) == [uuid(0)]
    box.call(*suspend)
    # The card is asleep again by the time that the job ends.
    job = box.script("job", f"{box.tool} show 0; {' '.join(map(str, suspend))}; sleep 0.5")
    during = json.loads(box.run("run", "--set", "core_mhz=900,power_limit_w=200", "--", job).stdout)
    assert (during["core_lock"], during["limit_mw"]) == (900, 200_000) and box.knobs() == found
    box.call(*suspend)
    late_load = f"{job}; sleep 1; {box.tool} draw 0 1:200"
    assert box.json("measure", "--", "sh", "-c", late_load)["gpu_energy_j"] == pytest.approx(200, rel=0.15)
    box.call(*suspend)
    best = box.json("tune", *OWN_TIME, "--budget", 3, "--", *box.job(seconds=0.8))["results"][0]["best"]
    assert best["core_mhz"] < 1500 and box.knobs() == found


def test_in_a_virtual_machine_the_clock_is_tuned_though_the_cap_is_read_only(box):
    plug_in_amd(box, MI300X)
    found = box.knobs()
    next(box.dir.glob("sys/devices/*/*/hwmon/*/power1_cap")).chmod(0o444)
    box.run("run", "--set", "core_mhz=900", "--", *box.job())
    assert box.gpu()["last_core"] == 900 and box.knobs() == found
    box.fails(3, "no power limit to set", "run", "--set", "power_limit_w=200", "--", "true")


def test_a_run_below_its_ceiling_counts_for_that_ceiling(box):
    plug_in_amd(box, RADEON | {"throttled_to": 1080})
    assert box.json("run", "--set", "core_mhz=1200", "--", *box.job(seconds=0.5))["setting"] == {"core_mhz": 1200}


def test_a_ceiling_that_someone_else_sets_meanwhile_is_kept(box):
    plug_in_amd(box, MI210)
    box.run("run", "--set", "core_mhz=900", "--", box.tool, "set", 0, "od_ceiling=1100", "core_lock=1100")
    assert box.gpu()["core_lock"] == 1100


@pytest.mark.parametrize(
    "card, said", [(LOCKED_RADEON, "amdgpu.ppfeaturemask=0xfff7ffff"), (RADEON | {"amd_level": 2}, "set to low")]
)
def test_without_the_clock_the_cap_is_tuned_and_doctor_says_why(box, card, said):
    plug_in_amd(box, card)
    assert said in box.call(box.wattune, "doctor").stdout and not writes(box)
    best = box.json("tune", *OWN_TIME, "--budget", 3, "--", *box.job(seconds=0.8))["results"][0]["best"]
    assert list(best) == ["power_limit_w"] and {line.split()[0] for line in writes(box)} == {"power1_cap"}


def test_nothing_is_written_without_permission_or_when_read_only(box):
    plug_in_amd(box, RADEON)
    box.fails(
        3, "WATTUNE_READ_ONLY", "run", "--set", "core_mhz=900", "--", "true", env=box.env | {"WATTUNE_READ_ONLY": "1"}
    )
    box.set(0, denied=1)
    box.fails(3, "ermission", "run", "--set", "core_mhz=900", "--", "true")
    assert not writes(box)


def test_an_mi250x_is_one_gpu_whose_two_dies_both_get_the_clock(box):
    plug_in_amd(box, *MI250X, *MI250X)
    found = box.knobs()
    assert listed(box) == [uuid(0), uuid(2)] and listed(box, HIP_VISIBLE_DEVICES="3,2") == [uuid(2)]
    assert seen_by_job(box, "--gpu", 1) == "2,3 0,1 unset"
    run = box.json("run", "--gpu", 0, "--set", "core_mhz=900,power_limit_w=300", "--", *box.job(gpu=1, seconds=1))
    assert box.gpu(1)["last_core"] == 900 and box.knobs() == found and run["setting"]["core_mhz"] == 900
    assert run["gpu_energy_j"] == pytest.approx(127.4 + 100 * run["time_s"], rel=0.05)


def test_what_a_scheduler_hides_is_left_alone(box):
    plug_in_amd(box, *MI250X, MI210)
    for node in (1, 3):
        box.file(f"sys/class/kfd/kfd/topology/nodes/{node}/properties", "")
    assert listed(box, HIP_VISIBLE_DEVICES="0") == listed(box) == [uuid(0)]
    box.fails(3, "hides one of its two dies", "run", "--set", "core_mhz=900", "--", "true")


def test_hips_three_variables_choose_among_partitions(box):
    plug_in_amd(box, MI300X | {"partitions": 4}, MI300X, MI210)
    assert listed(box) == [uuid(0), uuid(1), uuid(2)]
    for variables, boards in [
        ({"HIP_VISIBLE_DEVICES": "1,3"}, [0]),
        ({"CUDA_VISIBLE_DEVICES": "5,4"}, [2, 1]),
        ({"CUDA_VISIBLE_DEVICES": "5", "HIP_VISIBLE_DEVICES": "4"}, [1]),
        ({"ROCR_VISIBLE_DEVICES": f"{uuid(2)},0", "HIP_VISIBLE_DEVICES": "0"}, [2]),
        ({"HIP_VISIBLE_DEVICES": "4,9,5"}, [1]),
        ({"ROCR_VISIBLE_DEVICES": ""}, []),
    ]:
        assert listed(box, **variables) == list(map(uuid, boards)), variables
    assert seen_by_job(box, "--gpu", "0000:12:00.0", CUDA_VISIBLE_DEVICES="3") == "5 0 0"


def test_a_machine_with_both_vendors(box):
    plug_in_amd(box, MI210, first=2, with_nvidia=True)
    assert listed(box) == [*UUIDS, uuid(2)] and listed(box, "--gpu", 2) == [uuid(2)]
    assert listed(box, CUDA_VISIBLE_DEVICES="0") == UUIDS[:1] and listed(box, HIP_VISIBLE_DEVICES="0") == [uuid(2)]
    assert seen_by_job(box, "--gpu", 2) == "0 0 " and seen_by_job(box, "--gpu", 1) == f"  {UUIDS[1]}"
    box.fails(2, "one vendor's with --gpu", "run", "--set", "core_mhz=900", "--", "true")
    for board, name in ((2, "AMD Instinct MI210"), (0, "Stand-in GPU")):
        (result,) = box.json("tune", *OWN_TIME, "--budget", 2, "--", *box.job(gpu=board, seconds=0.6))["results"]
        assert result["device"] == name and result["best"]["core_mhz"] < 1500

    script = """import sys, types, wattune
sys.modules["torch"] = types.SimpleNamespace(version=types.SimpleNamespace(hip="6.4"))
with wattune.hold({"core_mhz": 900}, gpu=0): print(open("driver/amd_writes").read())"""
    assert (
        "s 1 900" in box.call(sys.executable, "-Bc", script, env=box.env | {"PYTHONPATH": str(BUILD / "python")}).stdout
    )


def test_auto_bench_and_profile_work_and_another_process_keeps_the_gpu(box):
    plug_in_amd(box, MI300X)
    found = box.knobs()
    process = start_auto(box, "--", *box.training(20_000))
    wait_for_witness(box, "memory utilisation")
    assert result_of(process)["progress"] == "activity" and box.knobs() == found

    job = " ".join(map(str, box.job(seconds=0.5)))
    slow, _ = box.json("bench", "--runs", 1, "--warmup", 0, "--param", "core_mhz=900,1500", job)["results"]
    assert slow["status"] == "ok" and slow["knob_energy_ratio"] < 0.8
    profile = box.json("profile", "--duration", "3s", "--", *box.load("0.3:100", "0.3:300"))
    assert profile["energy_j"] == pytest.approx(true_joules(profile["time_s"], 120, 0.6), rel=0.15)

    box.file(f"sys/class/kfd/kfd/proc/{os.getpid()}/queues/0/gpuid", "1000\n")
    box.fails(3, f"process {os.getpid()}", "run", "--set", "core_mhz=900", "--", "true")


def unpack(box, data, name):
    with tarfile.open(data / f"sysfs/{name}.tar.gz") as archive:
        archive.extractall(box.dir / "sys")
    box.no_gpu()


def test_real_topologies_give_one_gpu_for_each_board(box, data):
    plug_in_amd(box, MI300X)
    kfd = box.dir / "sys/class/kfd/kfd"
    shutil.rmtree(kfd)
    with tarfile.open(data / "sysfs/topology-mi300-cpx.tar.gz") as archive:
        archive.extractall(kfd)
    box.file(
        "sys/devices/pci0000:00/0000:10:00.0/uevent", "DRIVER=amdgpu\nPCI_ID=1002:74A1\nPCI_SLOT_NAME=0000:27:00.0\n"
    )
    assert seen_by_job(box, "--gpu", 0) == "8,9,10,11,12,13,14,15 0,1,2,3,4,5,6,7 unset"


ROCM_SMI = """
import ctypes, json, sys
smi = ctypes.CDLL("librocm_smi64.so.1")
assert smi.rsmi_init(ctypes.c_uint64(0)) == 0
def ask(name, *before, count=1, kind=ctypes.c_uint64):
    values = [kind() for _ in range(count)]
    status = getattr(smi, name)(0, *before, *map(ctypes.byref, values))
    return [value.value for value in values] if status == 0 else None
if sys.argv[1] == "write":
    smi.rsmi_dev_clk_range_set(0, ctypes.c_uint64(600), ctypes.c_uint64(1200), 0)
    smi.rsmi_dev_power_cap_set(0, 0, ctypes.c_uint64(200_000_000))
print(json.dumps({"power": ask("rsmi_dev_power_ave_get", 0), "cap": ask("rsmi_dev_power_cap_get", 0),
                  "cap_range": ask("rsmi_dev_power_cap_range_get", 0, count=2), "id": ask("rsmi_dev_unique_id_get"),
                  "temperature": ask("rsmi_dev_temp_metric_get", 0, 0)}))
"""


def rocm_smi(box, what):
    """It reads only /sys, so the tree is mounted there for it alone."""
    if box.call(sys.executable, "-c", "import ctypes; ctypes.CDLL('librocm_smi64.so.1')").returncode:
        pytest.skip("AMD's library is absent; ./dev install librocm-smi64-1")
    if box.call("unshare", "--mount", "true").returncode:
        pytest.skip("needs root and namespaces")
    script = 'mount --bind sys /sys && mount -t tmpfs none /dev/shm && exec "$@"'
    done = box.call("unshare", "--mount", "sh", "-c", script, "sh", sys.executable, "-c", ROCM_SMI, what)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    "card, top_mhz", [("rx6600", 2700), ("rx6900xt", 2499), ("rx7800xt", 2660), ("rx7900xtx", 2735)]
)
def test_real_radeons_files_read_as_amds_own_library_reads_them(box, data, card, top_mhz):
    unpack(box, data, card)
    (device,) = box.json("devices")["devices"]
    run = box.json("measure", "--", "sleep", 1)
    assert device["knobs"]["core_mhz"]["max"] == top_mhz and not device["sensors"]["energy_counter"]
    theirs, cap = rocm_smi(box, "read"), device["knobs"]["power_limit_w"]
    assert run["gpu_power_w"] == pytest.approx(theirs["power"][0] / 1e6, rel=0.01)
    assert run["devices"][0]["temperature_c"] == theirs["temperature"][0] / 1e3
    assert [cap["now"], cap["max"]] == [theirs["cap"][0] / 1e6, theirs["cap_range"][0] / 1e6]
    assert cap["min"] == theirs["cap_range"][1] / 1e6 or theirs["cap_range"][1] == 0
    assert device["uuid"].startswith(f"GPU-{theirs['id'][0]:016x}" if theirs["id"] else "AMD-0000:")


def test_our_writes_are_those_of_amds_own_library(box):
    plug_in_amd(box, MI210)
    rocm_smi(box, "write")
    theirs = writes(box)
    box.set(0, amd_level=0, od_ceiling=1500, core_lock=1500, limit_mw=320_000)
    box.run("run", "--set", "core_mhz=1200,power_limit_w=200", "--", "true")
    assert len(theirs) == 5 and writes(box)[5:10] == theirs
