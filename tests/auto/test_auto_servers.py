"""`auto` on servers, through the real binary. How much it saves is tested in simulated time."""

import json
import shlex
import threading
from pathlib import Path

import pytest
from sandbox import ROOT, free_port, wait_until
from watching import (
    ENDLESS,
    PATIENCE_S,
    fetch,
    is_lowered,
    reasons_of,
    result_of,
    small_server,
    start_auto,
    start_job,
    wait_for_message,
    wait_for_tuning,
    windows_of,
)

LOOSE = ("--max-latency", "token:p90=600ms")


def times_asked(box, port):
    log = box.dir / f"asked-{port}"
    return log.stat().st_size if log.exists() else 0


def test_a_server_is_found_with_no_flags_and_no_other_port_of_it_is_touched(box):
    port = free_port()
    process = start_auto(box, "--", *small_server(box, port, "--api-key", "k3y"))
    wait_for_message(box, f"metrics of vLLM at http://127.0.0.1:{port}/metrics")
    wait_for_message(box, "--disable-access-log-for-endpoints")
    wait_for_tuning(box)
    result = result_of(process)
    assert (result["progress"], result["slowdown_of"], result["goal"]["max_slowdown"]) == ("metrics", "token", 0.05)
    assert result["energy_per_token_j"] == pytest.approx(result["gpu_energy_j"] / result["output_tokens"])
    assert box.untouched() and not (box.dir / "strayed").exists() and "k3y" not in json.dumps(result)


def test_a_program_that_is_no_known_server_is_never_connected_to(box):
    port = free_port()
    process = start_auto(box, "--", *small_server(box, port, "vllm", "serve", name="train.py"))
    wait_until(lambda: "hold" in reasons_of(box), PATIENCE_S)
    assert result_of(process)["progress"] != "metrics" and times_asked(box, port) == 0
    assert not (box.dir / "strayed").exists()


@pytest.mark.parametrize(
    "fault, cause",
    [
        ("status", "status 503"),
        ("huge", "larger than 8 MiB"),
        ("hangs", "timed out"),
        ("to http://localhost:9/", "another"),
    ],
)
def test_a_page_that_cannot_be_read_means_the_default_until_it_is_back(box, fault, cause):
    port = free_port()
    job = start_job(box, small_server(box, port, name="mine.py"))
    process = start_auto(box, "--pid", job.pid, "--metrics", f"127.0.0.1:{port}", *LOOSE)
    wait_for_tuning(box)
    box.file("fault", fault)
    wait_for_message(box, cause)
    assert not is_lowered(box)
    box.file("fault", "to /moved")
    wait_for_tuning(box)
    wait_for_message(box, "kept as 500.0 ms")
    result = result_of(process)
    assert result["progress"] == "metrics" and box.untouched()
    assert [(one["share_within"], one["met"]) for one in result["latencies"]] == [(1, True)]


def test_a_target_is_not_called_met_if_the_last_requests_were_never_seen(box):
    process = start_auto(box, *LOOSE, "--", *small_server(box, free_port()))
    wait_for_tuning(box)
    box.file("fault", "status")
    wait_for_message(box, "stays at its default")
    assert result_of(process)["latencies"][0]["met"] is None


def test_an_idle_server_is_not_asked_for_its_page(box):
    port = free_port()
    start_auto(box, "--", *small_server(box, port))
    wait_for_tuning(box)
    box.file("rest", "")

    def wait_for_idle_windows(count):
        wait_until(lambda: all(one["seen"]["work_s"] == 0 for one in windows_of(box)[-count:]), PATIENCE_S)

    wait_for_idle_windows(12)
    asked = times_asked(box, port)
    wait_for_idle_windows(24)
    assert times_asked(box, port) == asked


def test_a_page_speaks_only_for_the_gpu_of_its_own_server(box):
    port = free_port()
    start_job(box, small_server(box, port, name="mine.py"))
    start_job(box, box.training(ENDLESS, gpu=1))
    process = start_auto(box, "--gpu", "all", "--metrics", f"localhost:{port}", *LOOSE)
    wait_for_tuning(box, 0)
    wait_for_tuning(box, 1)
    jobs = sorted(result_of(process)["jobs"], key=lambda job: job["progress"] == "metrics")
    assert [(job["goal"]["max_slowdown"], len(job["latencies"])) for job in jobs] == [(0.05, 0), (None, 1)]


def test_other_work_of_a_servers_command_stays_at_the_default(box):
    server, training = small_server(box, free_port()), box.training(ENDLESS, gpu=1)
    process = start_auto(
        box, *LOOSE, "--", "sh", "-c", " & ".join(shlex.join(map(str, one)) for one in (server, training))
    )
    wait_until(lambda: 0 < box.gpu(0)["core_lock"] < 1200 and not is_lowered(box, 1), PATIENCE_S)
    assert result_of(process)["latencies"][0]["met"]


def keep_asking(url, body, stop):
    def ask():
        while not stop.wait(0.1):
            fetch(url, json.dumps(body).encode())

    threading.Thread(target=ask, daemon=True).start()


def test_the_real_llama_servers_page_is_read_but_does_not_speak_for_a_gpu_that_it_does_not_use(box, frameworks):
    made = box.call(frameworks / "python", Path(__file__).with_name("gpt2_to_gguf.py"), "model.gguf", timeout=600)
    assert made.returncode == 0, made.stderr
    port, stop = free_port(), threading.Event()
    options = ("--host", "127.0.0.1", "--port", port, "--metrics", "--threads", 1, "--parallel", 1, "--log-disable")
    start_job(box, [frameworks / "llama-server", "--model", "model.gguf", *options])
    start_job(box, box.training(ENDLESS))
    keep_asking(f"http://127.0.0.1:{port}/completion", {"prompt": "A GPU is", "n_predict": 4, "ignore_eos": True}, stop)
    try:
        process = start_auto(box, "--gpu", 0, "--metrics", f"127.0.0.1:{port}", "--max-latency", "token:mean=5s")
        wait_for_message(box, "metrics of llama.cpp")
        wait_until(
            lambda: any("token" in one for w in windows_of(box) for one in w["charged"].get("engines", [])), PATIENCE_S
        )
        wait_for_message(box, "stays at its default")
        result = result_of(process)
    finally:
        stop.set()
    assert "latency" not in reasons_of(box) and result["latencies"][0]["met"] is None


def test_the_real_vllm_is_found_and_tuned(box):
    folder, plugin = ROOT / "build-conda/vllm", Path(__file__).with_name("vllm_on_stand_in")
    if not (folder / "installed").exists():
        pytest.skip("vLLM is absent; ./dev frameworks installs it")
    port, stop = free_port(), threading.Event()
    box.env |= {"PYTHONPATH": str(plugin), "HF_HUB_OFFLINE": "1", "VLLM_NO_USAGE_STATS": "1", "HOME": str(box.dir)}
    box.env |= {"VLLM_HOST_IP": "127.0.0.1", "OMP_NUM_THREADS": "1"}
    shape = {"hidden_size": 8, "num_attention_heads": 1, "num_hidden_layers": 1, "max_position_embeddings": 2048}
    box.file("model/config.json", json.dumps({"architectures": ["LlamaForCausalLM"], "model_type": "llama"} | shape))
    server = [folder / "bin/python", plugin / "vllm", "serve", "model", "--host", "127.0.0.1", "--port", port]
    server += ["--worker-cls", "stand_in_worker.StandInWorker", "--distributed-executor-backend", "uni"]
    server += ["--skip-tokenizer-init", "--enforce-eager", "--no-async-scheduling", "--no-enable-prefix-caching"]
    process = start_auto(box, "--max-latency", "first-token:p90=40s", "--max-latency", "token:p90=40s", "--", *server)
    request = {"prompt": [7] * 300, "max_tokens": 60, "ignore_eos": True}
    keep_asking(f"http://127.0.0.1:{port}/v1/completions", request, stop)
    try:
        wait_until(lambda: process.poll() is not None or is_lowered(box), 5 * PATIENCE_S)
        assert process.poll() is None, (box.dir / "auto.log").read_text()[-3000:]
        result = result_of(process)
    finally:
        stop.set()
    assert result["progress_detail"] == "vLLM" and [one["met"] for one in result["latencies"]] == [True, True]
    assert 60 * result["requests"] <= result["output_tokens"] <= 60 * (result["requests"] + 1) and box.untouched()
