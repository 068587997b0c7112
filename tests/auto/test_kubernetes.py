"""The Helm chart on a real API server, and the service as the chart runs it, beside a stand-in for a pod."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest
from sandbox import BUILD, ROOT, Sandbox, free_port, wait_until
from watching import CHART, PATIENCE_S, job_series, small_server, start_job, wait_for_tuning

PROGRAMS = ROOT / "build-conda/kubernetes/bin"
pytestmark = pytest.mark.skipif(not PROGRAMS.exists(), reason="Kubernetes is absent; ./dev frameworks installs it")


def succeed(box, program, *args, **options):
    done = box.call(PROGRAMS / program, *args, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def cluster(box):
    """A sandbox whose kubectl and helm reach an API server on loopback."""
    etcd, peer, port = (f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port())
    box.call("openssl", "genrsa", "-out", "accounts.key")
    box.file("tokens.csv", "token,admin,1,system:masters\n")
    store = {"listen-client-urls": etcd, "advertise-client-urls": etcd, "listen-peer-urls": peer, "data-dir": "etcd"}
    server = {
        "etcd-servers": etcd,
        "bind-address": "127.0.0.1",
        "advertise-address": "192.0.2.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "cert-dir": "certificates",
        "token-auth-file": "tokens.csv",
        "service-account-issuer": "test",
        "service-account-key-file": "accounts.key",
        "service-account-signing-key-file": "accounts.key",
        "service-cluster-ip-range": "192.0.2.0/24",
    }
    for program, options in (("etcd", store), ("kube-apiserver", server)):
        words = [PROGRAMS / program, *(f"--{name}={value}" for name, value in options.items())]
        start_job(box, words, stderr=subprocess.DEVNULL)
    configuration = {
        "clusters": [
            {"name": "c", "cluster": {"server": f"https://127.0.0.1:{port}", "insecure-skip-tls-verify": True}}
        ],
        "users": [{"name": "u", "user": {"token": "token"}}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "x",
    }
    box.env |= {"KUBECONFIG": str(box.file("kubeconfig", json.dumps(configuration))), "HOME": str(box.dir)}
    wait_until(lambda: box.call(PROGRAMS / "kubectl", "get", "--raw=/readyz").returncode == 0, 2 * PATIENCE_S)
    return box


def define_resource(box, kind):
    """The Prometheus Operator's kind, with no schema."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    plural, group = f"{kind.lower()}s", "monitoring.coreos.com"
    versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": versions,
        },
    }
    succeed(box, "kubectl", "apply", "-f-", input=json.dumps(definition))
    wait_until(lambda: box.call(PROGRAMS / "kubectl", "get", plural).returncode == 0, PATIENCE_S)


def installed(box, kind, name="wattune"):
    return json.loads(succeed(box, "kubectl", "get", kind, name, "-ojson"))


def test_the_chart_installs_upgrades_and_is_removed(cluster):
    succeed(cluster, "helm", "install", "wattune", CHART, "--set", "tuneJobs=none")
    assert "--tune-jobs=none" in installed(cluster, "daemonset")["spec"]["template"]["spec"]["containers"][0]["args"]
    define_resource(cluster, "PodMonitor")
    define_resource(cluster, "PrometheusRule")
    values = ("--set", "vendor=amd,monitoring.enabled=true,options={--price,0.25}")
    succeed(cluster, "helm", "upgrade", "wattune", CHART, *values)
    pod = installed(cluster, "daemonset")["spec"]["template"]["spec"]
    assert pod["containers"][0]["args"][-2:] == ["--price", "0.25"] and "runtimeClassName" not in pod
    assert installed(cluster, "prometheusrule")["spec"]["groups"][0]["rules"]
    dashboard = installed(cluster, "configmap", "wattune-dashboard")["data"]["wattune.json"]
    assert dashboard == (CHART / "files/dashboard.json").read_text()
    assert cluster.call(PROGRAMS / "helm", "upgrade", "wattune", CHART, "--set", "tuneJobs=some").returncode != 0
    succeed(cluster, "helm", "uninstall", "wattune")


@pytest.fixture
def pod_group():
    """The control group of a pod, as the kubelet would name it."""
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    tops = [place for _, place, kind, options, *_ in mounts if kind == "cgroup2" or "pids" in options.split(",")]
    tops = [top for top in tops if os.access(top, os.W_OK)]
    if os.geteuid() != 0 or not tops or subprocess.run(["unshare", "--net", "--mount", "true"]).returncode != 0:
        pytest.skip("a stand-in for a pod needs root, namespaces and control groups")
    number = str(uuid.uuid4())
    group = Path(tops[0], f"kubepods-pod{number.replace('-', '_')}.slice")
    group.mkdir()
    yield number, group
    wait_until(lambda: not (group / "cgroup.procs").read_text(), PATIENCE_S)
    group.rmdir()


@pytest.fixture
def open_box(pod_group):
    """A sandbox that any user can work in."""
    with tempfile.TemporaryDirectory() as folder:
        box = Sandbox(Path(folder))
        for library in box.driver.glob("lib*"):
            library.unlink()
            shutil.copy(BUILD / "stand-in/libstand_in_driver.so", library)
        subprocess.run(["chmod", "-R", "a+rwX", folder], check=True)
        yield box
        box.signal_all(9)


def test_with_the_charts_rights_a_server_in_a_pod_is_named_reached_and_tuned(cluster, pod_group, open_box):
    (number, group), box, port = pod_group, open_box, free_port()
    succeed(cluster, "helm", "install", "wattune", CHART, "--set", f"port={port}")
    container = installed(cluster, "daemonset")["spec"]["template"]["spec"]["containers"][0]
    rights = ",".join(["-all", *(f"+{name.lower()}" for name in container["securityContext"]["capabilities"]["add"])])
    words = [box.wattune, *(word.replace("0.0.0.0", "127.0.0.1") for word in container["args"])]
    node = f"mount -t tmpfs none /var/log && mkdir -p /var/log/pods/team_model-0_{number} && exec"
    confined = shlex.join(map(str, ["setpriv", f"--bounding-set={rights}", "--inh-caps=-all", *words]))
    service = start_job(box, ["unshare", "--mount", "sh", "-c", f"{node} {confined}"])

    # The real driver lists a process by its number on the node, which the process itself cannot know.
    box.set(hides_worker=1)
    server = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", *small_server(box, 8000)]
    inside = f"ip link set lo up && WATTUNE_MAX_LATENCY=token:p90=500ms exec {shlex.join(map(str, server))}"
    pod = shlex.join(["unshare", "--net", "--pid", "--fork", "--mount-proc", "sh", "-c", inside])
    sandbox = start_job(box, ["sh", "-c", f"echo $$ >{group}/cgroup.procs && exec {pod}"])
    wait_until(lambda: len((group / "cgroup.procs").read_text().split()) > 1, PATIENCE_S)
    box.set(0, other_process=Path(f"/proc/{sandbox.pid}/task/{sandbox.pid}/children").read_text().strip())

    wait_until(lambda: job_series(port, "evidence", "evidence") == {"0": "metrics"}, PATIENCE_S)
    wait_for_tuning(box)
    owner = [job_series(port, "energy_joules_total", label)["0"] for label in ("user", "pod", "namespace")]
    service.terminate()
    assert owner == ["nobody", "model-0", "team"] and service.wait(PATIENCE_S) == 0 and box.untouched()
