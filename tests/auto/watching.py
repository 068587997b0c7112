"""What the tests of `auto` share. They wait for what has to happen, and never count on how soon it does."""

import json
import re
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

from sandbox import ROOT, free_port, wait_until

ENDLESS = 20_000
PATIENCE_S = 60
CHART = ROOT / "packaging/helm/wattune"


def is_lowered(box, gpu=0):
    return box.gpu(gpu)["core_lock"] > 0


def wait_for_tuning(box, gpu=0):
    wait_until(lambda: is_lowered(box, gpu), PATIENCE_S)


def start_job(box, words, **options):
    return subprocess.Popen(list(map(str, words)), env=box.env, cwd=box.dir, **{"stdout": subprocess.DEVNULL} | options)


def small_server(box, port, *options, name="vllm"):
    """Its command. Under any other name, it is no server that Wattune knows."""
    program = box.file(name, Path(__file__).with_name("small_server.py").read_text())
    return [sys.executable, program, "serve", "--port", port, *options]


def start_auto(box, *args):
    """Its messages go to auto.log, and its trace to trace.jsonl."""
    box.file("trace.jsonl", "")
    with open(box.dir / "auto.log", "w") as log:
        return box.start("auto", "--json", "--trace", "trace.jsonl", *args, stdout=subprocess.PIPE, stderr=log)


def wait_for_message(box, text):
    wait_until(lambda: text in (box.dir / "auto.log").read_text(), PATIENCE_S)


def windows_of(box):
    return [json.loads(line) for line in (box.dir / "trace.jsonl").read_text().split("\n")[:-1]]


def reasons_of(box):
    return [window["chosen"]["reason"] for window in windows_of(box)]


def wait_for_witness(box, name, must_pass=True):
    """Until it is heard, and has passed its challenge."""

    def is_there():
        witnesses = (one for window in windows_of(box) for one in window["seen"]["witnesses"] if one["name"] == name)
        return any("passed" in one["challenge"].values() or not must_pass for one in witnesses)

    wait_until(is_there, PATIENCE_S)


def result_of(process, stop=True):
    if stop:
        process.send_signal(signal.SIGTERM)
    return json.loads(process.communicate(timeout=PATIENCE_S)[0])


def fetch(url, body=None):
    """Empty until the server answers."""
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as answer:
            return answer.read().decode()
    except OSError:
        return ""


def start_service(box, *args):
    """Gives it and the port of its page, once that answers."""
    port = free_port()
    process = start_auto(box, "--gpu", "all", "--listen", port, *args)
    wait_until(lambda: fetch(f"http://127.0.0.1:{port}/metrics"), PATIENCE_S)
    return process, port


def job_series(port, name, label):
    """That label's value for each job, by its GPUs."""
    lines = re.findall(rf"^wattune_job_{name}{{(.*)}}", fetch(f"http://127.0.0.1:{port}/metrics"), re.MULTILINE)
    return {labels["gpus"]: labels[label] for line in lines for labels in [dict(re.findall(r'(\w+)="([^"]*)"', line))]}
