"""The page, the manual's queries, the dashboard and the alerts, with a real Prometheus."""

import json
import re
import shutil
import socket
from pathlib import Path
from urllib.parse import quote

import pytest
from sandbox import ROOT, VOLTA, free_port, wait_until
from watching import CHART, ENDLESS, PATIENCE_S, fetch, small_server, start_job, start_service, wait_for_tuning

pytestmark = pytest.mark.skipif(not shutil.which("prometheus"), reason="Prometheus is absent; ./dev install prometheus")


def dashboard_queries():
    panels = json.loads((CHART / "files/dashboard.json").read_text())["panels"]
    queries = (target["expr"] for panel in panels for target in panel["targets"])
    return [re.sub(r"\$__\w+", "1m", query.replace("$node", ".*")) for query in queries]


def manuals_queries():
    return re.findall(r"^\| `([^`]*wattune_[^`]*[)\]][^`]*)` \|", (ROOT / "docs/service.md").read_text(), re.MULTILINE)


def test_prometheus_accepts_the_page_and_answers_every_query(box):
    box.set(extra_gpus=1)
    box.set(2, **VOLTA)
    _, ours = start_service(box, "--max-power", "950W")
    theirs = free_port()
    odd_name = box.dir / 'a"b\\c\né'
    odd_name.symlink_to(box.tool)
    start_job(box, [odd_name, *box.training(ENDLESS)[1:]])
    start_job(box, ["env", "WATTUNE_MAX_LATENCY=token:p90=500ms", *small_server(box, free_port(), "--gpu", 1)])
    scrape = {"job_name": "wattune", "scrape_interval": "1s", "static_configs": [{"targets": [f"127.0.0.1:{ours}"]}]}
    box.file("prometheus.yml", json.dumps({"scrape_configs": [scrape]}))
    options = ("--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", f"--web.listen-address=127.0.0.1:{theirs}")
    start_job(box, ["prometheus", *options, "--log.level=error"])
    wait_for_tuning(box)
    start_job(box, ["env", "WATTUNE_TUNE=off", *box.training(ENDLESS, gpu=2)])

    def values(query):
        answer = json.loads(fetch(f"http://127.0.0.1:{theirs}/api/v1/query?query={quote(query)}") or "{}")
        return [float(one["value"][1]) for one in answer.get("data", {}).get("result", [])]

    # Clients that say nothing must not keep Prometheus out.
    silent = [socket.create_connection(("127.0.0.1", ours)) for _ in range(100)]
    assert len(manuals_queries()) >= 3
    for query in manuals_queries() + dashboard_queries():
        wait_until(lambda query=query: values(query), PATIENCE_S)
    page = fetch(f"http://127.0.0.1:{ours}/metrics")
    checked = box.call("promtool", "check", "metrics", input=page)
    assert checked.returncode == 0, checked.stdout + checked.stderr
    assert f"0100007F:{ours:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text() and silent
    assert all(f"\n{name}" in page for name in re.findall(r"wattune_\w+", (CHART / "files/alerts.yml").read_text()))


def test_the_alerts_fire_when_they_should_and_only_then(box):
    checked = box.call("promtool", "test", "rules", Path(__file__).with_name("alerts_test.yml"))
    assert checked.returncode == 0, checked.stdout + checked.stderr
