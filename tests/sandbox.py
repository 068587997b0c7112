"""A scratch folder with its own store, journal and stand-in GPUs, in which the real binary runs."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("WATTUNE_BUILD", ROOT / "build"))
DATA = ROOT.parent / "shared/data"
UUIDS = ["GPU-0a0a0a0a-0a0a-0a0a-0a0a-0a0a0a0a0a0a", "GPU-1b1b1b1b-1b1b-1b1b-1b1b-1b1b1b1b1b1b"]
FRAMEWORKS = ROOT / "build-conda/frameworks"
OWN_TIME = ("--time-regex", "in ([0-9.]+) seconds")

AMD_KNOBS = ("amd_level", "od_floor", "od_ceiling", "undervolt_mv", "game_clock_cap")
KNOBS = ("core_lock", "core_floor", "mem_lock", "app_core", "app_mem", "limit_mw", *AMD_KNOBS)
UNSET = (
    "lag_s has_mem_locks has_app_clocks mig hidden faster_model no_driver no_cuda other_process throttled_to lost "
    "overheated stuck_events open_handles denied root_only failing_writes writes runs last_core "
    "has_gpm gpm_fails gpm_delay_s boost_mhz extra_clocks geforce lists_mem_clocks ignores_locks "
    "clock_delay_s clock_set_at earlier_mhz app_writes utilization_period_s frozen_w absurd_w counter_extra_w "
    "read_loss_s costly_reads shown_at shown_j lost_j lost_until "
    "worker hides_worker graphics_process mps_client no_process_list wide_processes throttle_reason extra_gpus "
    "has_second_die metrics_version dies_after_writes radeon suspends awake_until"
)
# The limit is an administrator's, below the factory's 350 W.
VOLTA = dict.fromkeys([*KNOBS, *UNSET.split()], 0) | {
    "architecture": 5,
    "period_s": 0.02,
    "window_s": 0.01,
    "has_power": 1,
    "has_instant": 1,
    "has_counter": 1,
    "counter_gain": 1,
    "has_locks": 1,
    "has_limit": 1,
    "limit_mw": 320_000,
    "idle_mhz": 210,
    "cuda_major": 9,
    "memory_share": 1,
}
HOPPER = {"architecture": 9, "period_s": 0.1, "window_s": 0.025}
PASCAL = {"architecture": 4, "has_counter": 0, "has_locks": 0, "has_app_clocks": 1}
# As real cards do, these show their utilisation late and take a while to reach a new clock.
SLOW = {"utilization_period_s": 1 / 6, "clock_delay_s": 0.05}
GEFORCE = SLOW | {"geforce": 1, "boost_mhz": 1380, "has_mem_locks": 1}


def true_joules(whole_s, load_joules, load_s):
    """The load, and the idle power while the command started and ended."""
    return load_joules + 50 * (whole_s - load_s)


def wait_until(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def send_signal(number, pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def default_signals():
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


class Sandbox:
    def __init__(self, folder):
        self.dir = folder
        self.wattune = BUILD / "wattune"
        self.tool = BUILD / "stand-in/stand_in_tool"
        self.driver = folder / "driver"
        self.driver.mkdir()
        for name in ("libnvidia-ml.so.1", "libcuda.so.1", "libcublas.so.13"):
            (self.driver / name).symlink_to(BUILD / "stand-in/libstand_in_driver.so")
        # The real sudo would start a guardian that sees the real GPUs.
        self.script("driver/sudo", "echo 'sudo: a password is required' >&2; exit 1")
        self.env = {
            k: v
            for k, v in os.environ.items()
            if not k.startswith(("CUDA_", "HIP_", "ROCR_", "SUDO_", "WATTUNE_", "SLURM_"))
        }
        self.env |= {
            "PATH": f"{self.driver}:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": str(self.driver),
            "STAND_IN_DIR": str(self.driver),
            "WATTUNE_DB": str(folder / "results.db"),
            "WATTUNE_STATE_DIR": str(folder / "state"),
            "WATTUNE_SYSFS_DIR": str(folder / "sys"),
            "WATTUNE_POWERCAP_DIR": str(folder / "powercap"),
        }
        self.set(**VOLTA)

    def set(self, gpu=None, **fields):
        for index in (0, 1) if gpu is None else (gpu,):
            self.call(self.tool, "set", index, *(f"{name}={value}" for name, value in fields.items()))

    def gpu(self, index=0):
        return json.loads(self.call(self.tool, "show", index).stdout)

    def knobs(self):
        return [{knob: gpu[knob] for knob in KNOBS} for gpu in (self.gpu(0), self.gpu(1))]

    def untouched(self):
        return self.knobs() == [{knob: VOLTA[knob] for knob in KNOBS}] * 2

    def no_gpu(self):
        self.set(no_driver=1)

    def job(self, gpu=0, seconds=0.2, core_share=0.6):
        return [self.tool, "work", gpu, seconds, core_share]

    def training(self, steps, gpu=0, step_s=0.05, core_share=0.6, prints=""):
        return [self.tool, "train", gpu, steps, step_s, core_share, *([prints] if prints else [])]

    def load(self, *phases, gpu=0):
        return [self.tool, "draw", gpu, *phases]

    def file(self, name, content):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def script(self, name, body):
        path = self.file(name, f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    def call(self, *words, **options):
        options = {"cwd": self.dir, "env": self.env, "timeout": 120} | options
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        return subprocess.run(list(map(str, words)), capture_output=True, text=True, errors="replace", **options)

    def run(self, *args, status=0, **options):
        done = self.call(self.wattune, *args, **options)
        assert done.returncode == status, done.stderr
        return done

    def json(self, command, *args, **options):
        def refuse(constant):
            raise AssertionError(f"{constant} in the output")

        return json.loads(self.run(command, "--json", *args, **options).stdout, parse_constant=refuse)

    def fails(self, status, cause, *args, **options):
        message = self.run(*args, status=status, **options).stderr
        assert cause in message, message
        return message

    def start(self, *args, **options):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        words = list(map(str, [self.wattune, *args]))
        return subprocess.Popen(
            words, env=self.env, cwd=self.dir, start_new_session=True, preexec_fn=default_signals, **quiet | options
        )

    def stored(self):
        return self.json("export")["measurements"]

    def processes(self, name=""):
        """The live processes that were started here, known by their environment."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                ours = f"STAND_IN_DIR={self.driver}".encode() in (process / "environ").read_bytes().split(b"\0")
                if ours and name[:15] in (process / "comm").read_text():
                    found.append(int(process.name))
            except OSError:
                continue
        return found

    def signal_all(self, number, name=""):
        send_signal(number, self.processes(name))
