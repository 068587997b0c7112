"""A job under `auto`, `run` or `measure` fares as the same job does when it is run bare.

Each test runs once for each launcher, of which the first is none at all, and expects the same of them all.
"""

import fcntl
import os
import pty
import select
import shlex
import shutil
import signal
import struct
import subprocess
import sys
import termios
from pathlib import Path

import pytest
from sandbox import OWN_TIME, default_signals, wait_until

PATIENCE_S = 60
LAUNCHERS = {
    "bare": (),
    "auto": ("auto", "--quiet"),
    "run": ("run",),
    "run at a setting, reading along": ("run", "--set", "core_mhz=900", *OWN_TIME),
    "measure": ("measure",),
    "measure, reading along": ("measure", *OWN_TIME),
}


class Launcher:
    def __init__(self, box, options):
        self.box = box
        self.before = [box.wattune, *options, "--"] if options else []

    def words(self, *job):
        return [str(word) for word in (*self.before, *job)]

    def __call__(self, *job, **options):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        options = quiet | {"preexec_fn": default_signals} | options
        return subprocess.Popen(self.words(*job), env=self.box.env, cwd=self.box.dir, start_new_session=True, **options)

    def python(self, script):
        self.box.file("job.py", PRELUDE + script)
        return sys.executable, "job.py"

    def wait_for(self, name):
        wait_until((self.box.dir / name).exists, PATIENCE_S)

    def shell(self, line):
        """JOB in the line stands for what comes before a job's own words."""
        return self.box.call("bash", "-c", line.replace("JOB", shlex.join(self.words())))


PRELUDE = """
import os, signal, sys, time
def say(name): open(name, "w").close()
def wait_for(name):
    while not os.path.exists(name): time.sleep(0.01)
"""


@pytest.fixture(params=LAUNCHERS)
def launch(box, request):
    return Launcher(box, LAUNCHERS[request.param])


def status_of(process):
    """As a shell reports it."""
    status = process.wait(PATIENCE_S)
    return 128 - status if status < 0 else status


def is_stopped(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("T")


# Signals are passed on in order, so a second copy of one would come before the last.
COUNTS_SIGNALS = """
counted, last = int(sys.argv[1]), signal.SIGRTMAX
signal.pthread_sigmask(signal.SIG_BLOCK, [counted, last])
say("ready")
count = 0
while signal.sigwait([counted, last]) == counted:
    count += 1
    say(f"heard {count}")
sys.exit(count)
"""


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def signal_one_by_one(pid, number):
    """As Slurm and systemd do, and with the first process first."""
    for process in [pid, *children_of(pid)]:
        os.kill(process, number)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGRTMIN])
@pytest.mark.parametrize("send", [os.kill, os.killpg, signal_one_by_one])
def test_a_signal_arrives_once(launch, send, number):
    process = launch(*launch.python(COUNTS_SIGNALS), int(number))
    launch.wait_for("ready")
    for count in (1, 2):
        send(process.pid, number)
        launch.wait_for(f"heard {count}")
    process.send_signal(signal.SIGRTMAX)
    assert status_of(process) == 2


@pytest.mark.parametrize("send", [os.kill, os.killpg, signal_one_by_one])
def test_a_job_that_makes_a_group_of_its_own_hears_a_signal_once(launch, send):
    job = launch.python("if os.getpgrp() != os.getpid(): os.setpgid(0, 0)" + COUNTS_SIGNALS)
    process = launch(*job, int(signal.SIGINT))
    launch.wait_for("ready")
    send(process.pid, signal.SIGINT)
    launch.wait_for("heard 1")
    process.send_signal(signal.SIGRTMAX)
    assert status_of(process) == 1


def test_a_signal_that_was_ignored_reaches_a_job_that_asks_for_it(launch):
    job = "was = signal.signal(2, lambda *_: os._exit(5 + (was == signal.SIG_IGN)))\nsay('ready')\nwait_for('never')"
    process = launch(*launch.python(job), preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN))
    launch.wait_for("ready")
    process.send_signal(signal.SIGINT)
    assert status_of(process) == 6


SAVES_LATE = """
signal.signal(signal.SIGTERM, lambda *_: say("heard"))
say("ready")
wait_for("go")
print("saved", flush=True)
"""


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_checkpoint_is_finished_after_the_jobs_shell_has_died(launch, send):
    script = launch.box.script("run.sh", f"{shlex.join(launch.python(SAVES_LATE))}; echo done")
    process = launch(script, stdout=subprocess.PIPE)
    launch.wait_for("ready")
    send(process.pid, signal.SIGTERM)
    assert status_of(process) == 128 + signal.SIGTERM
    launch.box.file("go", "")
    assert process.stdout.read() == b"saved\n" and launch.box.untouched()
    assert (launch.box.dir / "heard").exists() == (send == os.killpg)


def test_a_detached_uploader_outlives_a_job_that_was_signalled_and_then_ended_well(launch):
    uploader = shlex.join(launch.python(SAVES_LATE))
    script = launch.box.script("run.sh", f"trap 'exit 0' INT; setsid {uploader} & while :; do sleep 0.02; done")
    process = launch(script, stdout=subprocess.PIPE)
    launch.wait_for("ready")
    process.send_signal(signal.SIGINT)
    assert status_of(process) == 0
    launch.box.file("go", "")
    assert process.stdout.read() == b"saved\n"


def fill(pipe):
    os.set_blocking(pipe, False)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(pipe, b"x" * 4096)
    os.set_blocking(pipe, True)


def test_output_that_nobody_reads_holds_back_neither_sigterm_nor_the_gpu(launch):
    job = """
signal.signal(signal.SIGTERM, lambda *_: (say("heard"), wait_for("go"), os._exit(5)))
say("ready")
while True: os.write(1, b"x" * 9999)
"""
    unread, pipe = os.pipe()
    # The launcher's own messages from before the job have to get through.
    process = launch(
        "sh",
        "-c",
        'touch begun; read go; exec "$@"',
        "sh",
        *launch.python(job),
        stdin=subprocess.PIPE,
        stdout=pipe,
        stderr=pipe,
    )
    launch.wait_for("begun")
    fill(pipe)
    process.stdin.close()
    launch.wait_for("ready")
    process.terminate()
    launch.wait_for("heard")
    wait_until(launch.box.untouched, PATIENCE_S)
    launch.box.file("go", "")
    assert status_of(process) == 5
    os.close(unread), os.close(pipe)


def test_a_slow_reader_gets_everything_in_order_and_the_gpu_does_not_wait_for_it(launch):
    lines = "".join(f"{number}\n" for number in range(1, 9001))
    read, write = os.pipe()
    process = launch("sh", "-c", "seq 4500; seq 4501 9000 >&2; touch ended", stdout=write, stderr=write)
    os.close(write)
    launch.wait_for("ended")
    wait_until(launch.box.untouched, PATIENCE_S)
    with open(read) as reader:
        assert lines in reader.read() and status_of(process) == 0


def test_a_closed_pipe_ends_the_job(launch):
    assert launch.shell("JOB yes | head -1; exit ${PIPESTATUS[0]}").returncode == 128 + signal.SIGPIPE


def test_a_named_pipe_may_change_its_reader_between_two_writes(launch):
    os.mkfifo(pipe := launch.box.dir / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)), open(pipe, "w") as writer:
        process = launch("sh", "-c", "touch ready; read go; echo after", stdin=subprocess.PIPE, stdout=writer)
        launch.wait_for("ready")
    with open(pipe) as reader:
        process.stdin.close()
        assert reader.read() == "after\n" and status_of(process) == 0


def test_after_a_signal_the_summary_does_not_wait_behind_output_that_nobody_reads(box):
    unread, pipe = os.pipe()
    fill(pipe)
    launch = Launcher(box, ("auto",))
    process = launch("sh", "-c", "echo more; touch ready; exec sleep 600", stdout=pipe, stderr=subprocess.PIPE)
    launch.wait_for("ready")
    process.terminate()
    assert status_of(process) == 128 + signal.SIGTERM and b"GPU energy" in process.stderr.read()
    os.close(unread), os.close(pipe)


def test_a_write_to_a_full_device_fails(launch):
    assert launch.shell("JOB sh -c 'echo x || exit 9' > /dev/full").returncode == 9


def test_the_job_writes_a_file_itself(launch):
    job = launch.python("import stat\nprint(stat.S_ISREG(os.fstat(1).st_mode), os.lseek(1, 0, os.SEEK_CUR))")
    assert launch.shell(f"(echo abc; JOB {shlex.join(job)}) > out; cat out").stdout == "abc\nTrue 4\n"


def test_a_printed_time_is_found_in_a_file_whose_older_lines_do_not_count(box):
    box.file("log", "done in 7 seconds\n")
    launch = Launcher(box, ("measure", *OWN_TIME))
    launch.shell("JOB true >> log; JOB sh -c 'echo done in 5 seconds; seq 100000' >> log")
    assert [run["time_s"] for run in box.stored()] == [None, 5]


def test_what_the_job_inherits(launch):
    probe = "umask; ulimit -n; ls /proc/self/fd; grep SigBlk /proc/self/status; cat; cat <&7"
    done = launch.shell(f"umask 027; ulimit -n 99; echo in | JOB sh -c '{probe}' 7<<< seven")
    assert done.stdout.split() == ["0027", "99", "0", "1", "2", "3", "7", "SigBlk:", "0" * 16, "in", "seven"]


@pytest.mark.parametrize(
    "command, status",
    [("./plain 7", 7), ("on-path 7", 7), ("./missing", 127), ("missing", 127), ("./data", 126), ("/", 126)],
)
def test_a_command_starts_or_fails_as_in_a_shell(launch, command, status):
    for name in ("plain", "driver/on-path"):
        launch.box.file(name, "exit $1\n").chmod(0o755)
    launch.box.file("data", "")
    assert launch.shell(f"JOB {command}").returncode == status and launch.box.untouched()


@pytest.mark.parametrize("continued", ["the group", "the first process", "the job"])
def test_a_job_that_stops_itself_is_seen_to_stop_and_can_be_continued(launch, continued):
    process = launch("sh", "-c", "echo $$ > pid; kill -STOP $$; exit 5")
    wait_until(lambda: is_stopped(process.pid), PATIENCE_S)
    job = int((launch.box.dir / "pid").read_text())
    os.kill({"the group": -process.pid, "the first process": process.pid, "the job": job}[continued], signal.SIGCONT)
    assert status_of(process) == 5


class Terminal:
    """An interactive shell, with someone at the keyboard."""

    def __init__(self, box):
        self.keyboard, self.device = pty.openpty()
        self.seen = ""
        fcntl.ioctl(self.device, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        self.shell = subprocess.Popen(
            ["bash", "--norc", "--noediting", "+o", "history"],
            env=box.env | {"PS1": "prompt> ", "TERM": "xterm", "LESS": "", "LESSHISTFILE": "-"},
            cwd=box.dir,
            start_new_session=True,
            preexec_fn=lambda: (default_signals(), fcntl.ioctl(0, termios.TIOCSCTTY, 0)),
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.device),
        )
        self.expect("prompt> ")

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def expect(self, text):
        while text not in self.seen:
            assert select.select([self.keyboard], [], [], PATIENCE_S)[0], self.seen
            self.seen += os.read(self.keyboard, 4096).decode(errors="replace")
        self.seen = self.seen.partition(text)[2]

    def expect_status(self, status):
        self.expect("prompt> ")
        self.type("echo status=$?.\n")
        self.expect(f"status={status}.")


@pytest.fixture
def terminal(box):
    made = Terminal(box)
    yield made
    made.shell.kill()
    made.shell.wait()
    os.close(made.keyboard), os.close(made.device)


def test_a_pager_gets_its_keys_and_leaves_the_terminal_as_it_was(launch, terminal):
    if not shutil.which("less"):
        pytest.skip("less is absent")
    modes = termios.tcgetattr(terminal.device)
    terminal.type(shlex.join(launch.words("sh", "-c", "seq -f line%g 1000 | less")) + "\n")
    terminal.expect("line23")
    terminal.type("G")
    terminal.expect("line1000")
    terminal.type("q")
    terminal.expect_status(0)
    assert termios.tcgetattr(terminal.device) == modes


@pytest.mark.parametrize(
    "opening, keys",
    [("pass", 0), ("pass", 2), ("os.dup2(2, 0)", 0), ("os.dup2(os.open('/dev/tty', os.O_RDWR), 9)", 9)],
    ids=["standard input", "standard error", "standard error as input", "the controlling terminal"],
)
def test_a_key_reaches_the_job_wherever_it_reads(launch, terminal, opening, keys):
    job = f"""
import select, termios, tty
{opening}
modes = termios.tcgetattr(1)
tty.setcbreak(1)
print("press", flush=True)
if {keys} != 2: select.select([{keys}], [], [])
key = os.read({keys}, 1)
termios.tcsetattr(1, termios.TCSANOW, modes)
sys.exit(key[0])
"""
    terminal.type(shlex.join(launch.words(*launch.python(job))) + "\n")
    terminal.expect("press")
    terminal.type("A")
    terminal.expect_status(ord("A"))


def hold_up_helpers(pid):
    """As a busy machine does. They go on when their group is continued."""
    for child in children_of(pid):
        if Path(f"/proc/{child}/comm").read_text() == "job-signals\n" and os.getpgid(child) == pid:
            os.kill(child, signal.SIGSTOP)
            wait_until(lambda child=child: is_stopped(child), PATIENCE_S)


@pytest.mark.parametrize("how", ["Ctrl-Z", "Ctrl-Z on a busy machine", "by itself"])
def test_a_stopped_job_returns_the_prompt_and_ctrl_c_arrives_once_after_fg(launch, terminal, how):
    by_key = how != "by itself"
    job = f"""
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGCONT, signal.SIGRTMAX])
print("running", flush=True)
if not {by_key}: os.kill(os.getpid(), signal.SIGTSTP)
signal.sigwait([signal.SIGCONT])
print("continued", flush=True)
count = 0
while signal.sigwait([signal.SIGINT, signal.SIGRTMAX]) == signal.SIGINT:
    count += 1
    print("interrupted", flush=True)
sys.exit(count)
"""
    terminal.type(shlex.join(launch.words(*launch.python(job))) + "\n")
    terminal.expect("running")
    if "busy" in how:
        hold_up_helpers(os.tcgetpgrp(terminal.keyboard))
    terminal.type("\x1a" * by_key)
    terminal.expect("prompt> ")
    terminal.type("fg\n")
    terminal.expect("continued")
    terminal.type("\x03")
    terminal.expect("interrupted")
    os.kill(os.tcgetpgrp(terminal.keyboard), signal.SIGRTMAX)
    terminal.expect_status(1)
