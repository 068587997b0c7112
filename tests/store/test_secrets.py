"""No secret from a command line is stored or shown, and a job is still known by its command."""

import contextlib
import json
import shlex
import sqlite3

import pytest
from sandbox import OWN_TIME

SECRET = "s3cr3t"
KEY = ("--api-key", SECRET)
MASKED_LINES = {
    "vllm serve m --api-key @ --port 80": None,
    "vllm serve m --api-key @ 0123456789abcdef0 --port 80": "vllm serve m --api-key REDACTED REDACTED --port 80",
    "x --hf_token=@ --hubToken @ -password @ --wandb-key @ ++db.pass=@": None,
    "env HF_TOKEN=@ AWS_SECRET_ACCESS_KEY=@ PGPASSWORD=@ OPENAI_KEY_2=@ x": None,
    "x --password 'two @' 'PASSWORD=two @'": "x --password REDACTED PASSWORD=REDACTED",
    "x --db postgres://ada:@\\@host/db 'https://host/a?x=1&token=@&y=2'": None,
    "curl -u ada:@ -H 'Authorization: Bearer @' -H X-Api-Key:@": None,
    "srun --export=ALL,HF_TOKEN=@,A=1 x": None,
    "bash -lc 'HF_TOKEN=@ python a.py --api-key @ && echo done'": None,
    "ssh host 'x --token @'": None,
    """x --config '{"model": "m", "api_key": "@"}'""": None,
    """python -c 'login(token="@")'""": None,
    "x hf_aB3dEfGhIjKlMnOpQrStUvWx": "x REDACTED",
}
UNTOUCHED_LINES = [
    "x --max-tokens 512 --tokenizer gpt2 --eos-token end --experts-per-token 2 --text-key body --pass 1",
    "x --token-file t.txt --password-stdin a --use-auth-token train.py --auth=false --api-key --port 80",
    "docker run -u 1000:1000 -e HF_TOKEN registry/token:latest ssh://git@host/a http://host:80/a@b",
    "sh -c 'x --api-key $KEY' --key '{k}' hf_llama_3_8b_instruct_v2 sk-learn",
]


def workload_of(box, line):
    box.run("measure", "--", "true", *shlex.split(line))
    return box.stored()[-1]["workload"].removeprefix("true ")


@pytest.mark.parametrize("line", MASKED_LINES)
def test_what_looks_like_a_secret_is_masked(box, line):
    def filled(value):
        return line.replace("\\@", "\0").replace("@", value).replace("\0", "@")

    assert shlex.split(workload_of(box, filled(SECRET))) == shlex.split(MASKED_LINES[line] or filled("REDACTED"))


@pytest.mark.parametrize("line", UNTOUCHED_LINES)
def test_what_tells_jobs_apart_is_kept(box, line):
    assert workload_of(box, line) == line


def job_with(box, *words):
    return "sh", "-c", shlex.join(map(str, box.job())), "sh", *words


def everything_shown(box):
    box.run("report", "--out", "page.html")
    commands = [("list",), ("list", "--json"), ("export",), ("export", "--json")]
    return "".join(box.run(*command).stdout for command in commands) + (box.dir / "page.html").read_text()


def test_no_command_stores_or_shows_a_secret(box):
    job, report = job_with(box, *KEY), ("--report", "own.html")
    prepare = ("--prepare", f"TOKEN={SECRET} true")
    failing = f"sh -c 'echo \"bad options: $*\"; exit 1' sh --api-key {SECRET}"
    exports = [f"--export-{form}=own.{form}" for form in ("csv", "wide-csv", "json", "markdown")]
    for words, status in [
        (("run", "--", *job), 0),
        (("auto", *report, "--", *job), 0),
        (("auto", "--json", "--", *job), 0),
        (("measure", "--json", "--", *job), 0),
        (("tune", "--gpu", 0, "--budget", 3, *OWN_TIME, *prepare, *report, "--", *job), 0),
        (("tune", "--json", "--param", "n=1,2", "--objective", "time", "--", "true", "{n}", *KEY), 0),
        (("bench", "--runs", 1, *prepare, *report, *exports, shlex.join(job), failing), 1),
        (("bench", f"x --api-key {SECRET} | y"), 2),
        (("profile", "--gpu", 0, "--duration", "1s", "--", *job), 0),
        (("measure", f"--api-key={SECRET}", "--", "true"), 2),
        (("auto", "--gpu", 0, "--metrics", f"http://ada:{SECRET}@127.0.0.1/metrics"), 2),
    ]:
        done = box.run(*words, status=status)
        files = [path for pattern in ("results.db*", "own.*") for path in box.dir.glob(pattern)]
        assert SECRET not in done.stdout + done.stderr, words
        assert not [path.name for path in files if SECRET.encode() in path.read_bytes()], words
    shown = everything_shown(box)
    assert SECRET not in shown and "--api-key REDACTED" in shown


def test_the_job_itself_gets_the_secret(box):
    assert box.run("measure", "--", "echo", *KEY).stdout == f"--api-key {SECRET}\n"


def tune(box, job):
    return box.json("tune", "--gpu", 0, "--budget", 3, *OWN_TIME, "--", *job)["results"][0]["best"]["core_mhz"]


def clock_under_run(box, job):
    box.run("run", "--strict", "--gpu", 0, "--", *job)
    return box.gpu()["last_core"]


def test_a_setting_is_found_after_the_key_has_changed_but_not_for_another_job(box):
    tuned_mhz = tune(box, job_with(box, *KEY, "small"))
    assert clock_under_run(box, job_with(box, "--api-key", "newer", "small")) == tuned_mhz < 1500
    box.fails(2, "no setting is stored", "run", "--strict", "--gpu", 0, "--", *job_with(box, *KEY, "large"))


def unmask_store(box):
    """Makes it what an earlier version would have written."""
    columns = {"bests": ["job", "record"], "measurements": ["workload", "record"], "documents": ["key", "record"]}
    with contextlib.closing(sqlite3.connect(box.dir / "results.db")) as store, store:
        for table, names in columns.items():
            for name in names:
                store.execute(f"UPDATE {table} SET {name} = replace({name}, 'REDACTED', ?)", [SECRET])
    assert SECRET.encode() in (box.dir / "results.db").read_bytes()


def test_what_an_earlier_version_stored_is_masked_and_still_found(box):
    job = job_with(box, *KEY)
    tuned_mhz = tune(box, job)
    box.run("auto", "--", *job)
    box.run("profile", "--gpu", 0, "--duration", "1s", "--", *job)
    before = box.json("export")
    unmask_store(box)
    assert box.json("export") == before and SECRET not in everything_shown(box)
    assert clock_under_run(box, job) == tuned_mhz < 1500

    (workload,) = box.json("list")["workloads"]
    chosen = box.json("export", "--workload", workload["workload"])
    assert len(chosen["measurements"]) == workload["measurements"] == len(before["measurements"]) + 1
    assert SECRET not in box.run("forget", "--json", "--", *job).stdout and box.json("list")["bests"] == []
    assert box.json("import", box.file("before.json", json.dumps(before)))["imported"] == 0
    assert sorted(box.json("export")["documents"], key=str) == sorted(before["documents"], key=str)


def test_a_new_tuning_replaces_the_one_that_an_earlier_version_stored(box):
    tune(box, job_with(box, *KEY))
    unmask_store(box)
    tune(box, job_with(box, *KEY))
    with contextlib.closing(sqlite3.connect(box.dir / "results.db")) as store:
        ((job,),) = store.execute("SELECT job FROM bests")
    assert job.endswith("--api-key REDACTED")


@pytest.mark.parametrize("name", ["old.json", "old.csv"])
def test_an_earlier_versions_export_is_masked_as_it_is_read(box, name):
    job = job_with(box, *KEY)
    tune(box, job)
    box.run("auto", "--", *job)
    box.run("export", "--out", name)
    box.file(name, (box.dir / name).read_text().replace("REDACTED", SECRET))
    box.run("report", name, "--out", "page.html")
    box.env["WATTUNE_DB"] = "second.db"
    assert json.loads(box.run("import", "--json", name).stdout)["imported"] > 0
    assert all(SECRET.encode() not in (box.dir / made).read_bytes() for made in ("page.html", "second.db"))
