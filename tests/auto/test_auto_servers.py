"""`auto` beside real servers: llama.cpp's, whose page it reads, and Prometheus, which reads ours."""

import json
import re
import shutil
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote

import pytest
from sandbox import ROOT, free_port, wait_until
from watching import (
    ENDLESS,
    PATIENCE_S,
    fetch,
    is_lowered,
    result_of,
    start_auto,
    start_job,
    wait_for_message,
    wait_for_tuning,
)


@pytest.fixture
def server():
    """A vLLM that is always quick, unless its `fault` says otherwise."""

    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            tokens, name = int(100 * (time.monotonic() - began)), "vllm:inter_token_latency_seconds"
            body = f"vllm:generation_tokens_total {tokens}\n{name}_count {tokens}\n{name}_sum {tokens / 50}\n"
            body += f'{name}_bucket{{le="0.05"}} {tokens}\n'
            if http.fault == "hangs":
                return time.sleep(3)
            self.send_response(503 if http.fault == "status" else 200)
            self.end_headers()
            self.wfile.write((body + ("#" * 9_000_000 if http.fault == "huge" else "")).encode())

        def log_message(self, *_):
            pass

    http, began = ThreadingHTTPServer(("127.0.0.1", 0), Page), time.monotonic()
    http.fault, http.handle_error = None, lambda *_: None
    threading.Thread(target=http.serve_forever, daemon=True).start()
    yield http
    http.shutdown()


@pytest.mark.parametrize("fault, cause", [("status", "503"), ("huge", "larger than 8 MiB"), ("hangs", "timed out")])
def test_a_page_that_cannot_be_read_means_the_default_until_it_is_back(box, server, fault, cause):
    job = start_job(box, box.training(ENDLESS))
    process = start_auto(
        box, "--pid", job.pid, "--metrics", f"127.0.0.1:{server.server_port}", "--max-latency", "token:p90=60ms"
    )
    wait_for_tuning(box)
    server.fault = fault
    wait_until(lambda: not is_lowered(box), PATIENCE_S)
    wait_until(
        lambda: cause in (box.dir / "auto.log").read_text()
        or fault == "huge"
        and "timed out" in (box.dir / "auto.log").read_text(),
        PATIENCE_S,
    )
    server.fault = None
    wait_for_tuning(box)
    wait_for_message(box, "kept as 50.00 ms")
    result = result_of(process)
    assert result["progress"] == "metrics" and box.untouched()
    assert result["latencies"] == [{"target": "token:p90=60ms", "share_within": 1, "mean_s": None, "met": True}]


def test_a_real_llama_server_is_tuned_and_its_restart_is_noticed(box, frameworks):
    made = box.call(frameworks / "python", Path(__file__).with_name("gpt2_to_gguf.py"), "model.gguf", timeout=600)
    assert made.returncode == 0, made.stderr
    port, stop = free_port(), threading.Event()
    url = f"http://127.0.0.1:{port}"

    def start_server():
        options = ("--host", "127.0.0.1", "--port", port, "--metrics", "--threads", 1, "--parallel", 1, "--log-disable")
        return start_job(box, [frameworks / "llama-server", "--model", "model.gguf", *options])

    def ask():
        while not stop.wait(0.1):
            fetch(f"{url}/completion", json.dumps({"prompt": "A GPU is", "n_predict": 4, "ignore_eos": True}).encode())

    llama = start_server()
    # The server computes on the CPU, so the stand-in supplies the GPU's load.
    start_job(box, box.training(ENDLESS))
    threading.Thread(target=ask, daemon=True).start()
    try:
        process = start_auto(box, "--gpu", 0, "--metrics", f"{url}/metrics", "--max-latency", "token:mean=5s")
        wait_for_tuning(box)
        llama.kill()
        llama.wait()
        wait_until(lambda: not is_lowered(box), PATIENCE_S)
        start_server()
        wait_for_tuning(box)
        result = result_of(process)
    finally:
        stop.set()
    (latency,) = result["latencies"]
    assert result["progress_detail"] == "llama.cpp" and latency["met"] and 0 < latency["mean_s"] < 5


def test_prometheus_accepts_the_page_and_answers_the_manuals_queries(box):
    if not shutil.which("prometheus"):
        pytest.skip("Prometheus is absent; ./dev install prometheus")
    ours, theirs = free_port(), free_port()
    odd_name = box.dir / 'a"b\\c\né'
    odd_name.symlink_to(box.tool)
    start_auto(box, "--listen", ours, "--", odd_name, *box.training(ENDLESS)[1:])
    scrape = {"job_name": "wattune", "scrape_interval": "1s", "static_configs": [{"targets": [f"127.0.0.1:{ours}"]}]}
    box.file("prometheus.yml", json.dumps({"scrape_configs": [scrape]}))
    options = ("--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", f"--web.listen-address=127.0.0.1:{theirs}")
    start_job(box, ["prometheus", *options, "--log.level=error"])
    wait_for_tuning(box)
    # Clients that say nothing must not keep Prometheus out.
    silent = [socket.create_connection(("127.0.0.1", ours)) for _ in range(100)]
    checked = box.call("promtool", "check", "metrics", input=fetch(f"http://127.0.0.1:{ours}/metrics"))
    assert checked.returncode == 0, checked.stdout + checked.stderr
    assert f"0100007F:{ours:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text() and silent

    def values(query):
        answer = json.loads(fetch(f"http://127.0.0.1:{theirs}/api/v1/query?query={quote(query)}") or "{}")
        return [float(one["value"][1]) for one in answer.get("data", {}).get("result", [])]

    queries = re.findall(r"^\| `([^`]*wattune_[^`]*[)\]][^`]*)` \|", (ROOT / "docs/auto.md").read_text(), re.MULTILINE)
    assert len(queries) >= 4
    for query in queries:
        wait_until(lambda query=query: values(query), PATIENCE_S)
    assert values('wattune_gpu_power_watts{gpu="1"}') == [pytest.approx(50, rel=0.05)]
