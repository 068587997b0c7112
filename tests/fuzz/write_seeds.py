"""Fills FOLDER/NAME/ with the first inputs of each fuzz target: the tests' good samples."""

import sys
from pathlib import Path

from faults.samples import DOCUMENTS, IMPORT, LOG, STEADY_LOG, TABLES
from logs.test_own_logs import READ

CLBLAST = '{"device":"A","precision":"32","kernel_family":"k","results":[{"kernel":"X","time":1,"parameters":{"a":1}}]}'
# Version 1.9, with a 16-bit value and then the energy.
TAGGED_METRICS = "x\0\1\x09\2\0\0\0" + "\1\0\x20\0\0\0\0\0ab" + "\1\x1c\x60\0\0\0\0\0" + "1" * 8
SEEDS = {
    "amdgpu": [
        "OD_SCLK:\n0: 500Mhz\n1: 2735MHz\n\0\0OD_RANGE:\nSCLK: 500Mhz 5000Mhz\n",
        "x\0\1\3" + "1" * 116,
        TAGGED_METRICS,
    ],
    "command": ['job --size {a} \'x {b}\' "y\\"{c}"', "echo ${a} {b} | wc"],
    "control_group": [
        "0::/system.slice/slurmstepd.scope/job_47/step_0\n",
        "0::/kubepods.slice/kubepods-pod0f1e2d3c_4b5a_6978_8796_a5b4c3d2e1f0.slice/a.scope\n",
    ],
    "expression": ["a * 2 <= 8 and c in ['text', 1]", "[2 ** i for i in range(1, a) if i % 2]", "min(a, b) // e"],
    "metrics": [
        'vllm:prompt_tokens_total{a="b\\"}"} 5\nvllm:inter_token_latency_seconds_bucket{le="0.1"} 3\n'
        "vllm:inter_token_latency_seconds_sum 0.2\nvllm:inter_token_latency_seconds_count 4\n",
        'sglang:realtime_tokens_total{mode="decode"} 7 1700000000\n\0sglang:realtime_tokens_total{mode="decode"} 9',
        "token:p99.9=100ms",
    ],
    "progress": [
        "\r 45%|####  | 450/1000 [00:10<00:12]\0\r 46%|####  | 460/1000 [00:11",
        "step 5\n\0step 1,000 of 2000\n",
    ],
    "parameter": ["side=256,512,1024..4096:x2", "x=0..1:0.25,a\\,b", "core_mhz=900..1200:150", "x=1e-9..1e-8:x2"],
    "power_log": [
        LOG,
        STEADY_LOG[:600],
        *(log[:2000] for log, _ in READ.values()),
        "#Date Time gpu pwr\n#YYYYMMDD HH:MM:SS Idx W\n20250320 03:15:05 0 50\n20250320 03:15:06 0 -\n",
        "Loop begins\n1, 200\n2, 210\n3, 20\n\n",
        "#Entity POWER SMCLK\nID W\nGPU 0 20.5 210\nGPU-I 3 N/A N/A\n",
    ],
    "results": [
        CLBLAST,
        "app,batch,sm_mhz,Time (ms),GPU Power (W)\na,1,900,2,90\na,2,900,3,95\n",
        *(sample.text[:1500] for sample in (TABLES | DOCUMENTS).values() if sample.command == IMPORT),
    ],
    "timestamp": ["2025-03-20T03:15:05.5+02:00\n21.03.2025 03:15:05", "3/4/25 1:02:03 PM", "23:59:59\n00:00:01", "1.5"],
}

for name, texts in SEEDS.items():
    folder = Path(sys.argv[1], name)
    folder.mkdir(parents=True, exist_ok=True)
    for number, text in enumerate(texts):
        (folder / f"seed-{number}").write_text(text)
