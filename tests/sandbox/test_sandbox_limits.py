import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from prism.sandbox import Job, resources, usage
from prism.sandbox.session import Session
from prism.sandbox.slots import Slots
from tests.sandbox.jobs import alive, eventually, job, opened, processes, sleepers, value_of

GARBAGE = """
for handle in range(3, 64):
    try:
        os.write(handle, p)
    except OSError:
        pass
os._exit(0)
"""
FORKS = """
for _ in range(90):
    os.posix_spawnp("sleep", ["sleep", "60"], {})
time.sleep(60)
"""
FAILURES = {
    "exception": ("raise KeyError('gone')", "error", "raise KeyError('gone')"),
    "syntax": ("return (", "error", "SyntaxError"),
    "sys.exit": ("sys.exit(0)", "error", "SystemExit"),
    "unsendable": ("return object()", "error", "cannot cross"),
    "exit": ("os._exit(0)", "crash", "status 0"),
    "segfault": ("ctypes.string_at(0)", "crash", "SIGSEGV"),
    "abort": ("os.abort()", "crash", "SIGABRT"),
    "kill": ("os.kill(os.getpid(), 9)", "crash", "SIGKILL"),
    "garbage": (GARBAGE, "crash", "cannot be read"),
    "huge allocation": ("bytearray(1 << 42)", "memory", "MemoryError"),
    "memory hog": ("held = b'x' * (450 << 20); time.sleep(60)", "memory", "out of memory"),
    "fork flood": (FORKS, "crash", "too many processes"),
    "output flood": ("while True: os.write(1, b'x' * (1 << 20))", "error", "printed more than"),
}


@pytest.mark.parametrize(("body", "status", "cause"), FAILURES.values(), ids=FAILURES)
def test_a_failure_costs_one_job(any_local, body, status, cause):
    outcome = any_local.run(job(body, b"not a message at all"))
    assert (outcome.status, outcome.value) == (status, None)
    assert cause in outcome.error
    assert len(outcome.output) < 100_000
    assert value_of(any_local, "return p + 1", 1) == 2


def test_a_hang_ends_with_its_output_kept(any_local):
    with Session(any_local) as session:  # its first cell shows that the child has started
        session.run("import signal, time; signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())")
        outcome = session.run("print('so far'); time.sleep(600)", deadline=time.monotonic() + 0.5)
    assert (outcome.status, outcome.output) == ("timeout", "so far\n")
    assert any_local.run(job("time.sleep(600)", seconds=0.1)).status == "timeout"


def test_the_largest_job_pays_for_a_shortage_of_memory(any_local):
    with Session(any_local) as modest:
        modest.run("held = b'x' * (120 << 20)")
        assert any_local.run(job("held = b'x' * (320 << 20); time.sleep(60)")).status == "memory"
        assert modest.run("len(held) >> 20").output == "120\n"


def test_no_process_outlives_its_job(any_local):
    leaves_group = any_local.isolation.isolates
    with Session(any_local) as session:
        session.run(
            f"import subprocess; subprocess.Popen(['sleep', '611'], start_new_session={leaves_group})"
        )
        started = eventually(lambda: sleepers(psutil.Process(), "611"))
    eventually(lambda: not alive(started))


def test_a_copy_that_the_job_forked_does_not_answer_too(any_local):
    assert value_of(any_local, "return os.wait()[1] if os.fork() else 'copy'") == 0


@pytest.mark.parametrize("isolation", ["bubblewrap", "landlock", "subprocess"])
def test_ctrl_c_spares_the_jobs_and_a_killed_parent_leaves_none(isolation, tmp_path):
    with opened(isolation):
        pass
    program = f"""
import signal, sys
from prism.sandbox import Job, open_sandbox
signal.signal(signal.SIGINT, lambda *_: print("interrupted", "numpy" in sys.modules, flush=True))
code = "import subprocess\\ndef main(_): subprocess.run(['sleep', '612'])"
open_sandbox(1, isolation={isolation!r}, preload=()).run(Job(code))
"""
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, start_new_session=True, stdout=subprocess.PIPE, env=environment) as parent:
        try:
            eventually(lambda: sleepers(psutil.Process(parent.pid), "612"))
            family = psutil.Process(parent.pid).children(recursive=True)
            assert parent.pid not in {os.getsid(process.pid) for process in family}
            os.killpg(parent.pid, signal.SIGINT)
            assert parent.stdout.readline() == b"interrupted False\n"
            assert alive(family) == family
        finally:
            parent.kill()
    eventually(lambda: not alive(family))
    assert list(tmp_path.iterdir()) == []


def test_a_server_killed_from_outside_is_replaced(any_local):
    value_of(any_local, "return 1")
    family = processes(any_local)
    family[0].kill()
    eventually(lambda: not alive(family) and any_local._server.ended)
    assert value_of(any_local, "return 2") == 2
    assert any_local._server.isolation == any_local.isolation


def test_cancel_ends_running_and_waiting_jobs_but_not_later_ones(bare):
    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(bare.run, job("subprocess.run(['sleep', '613'])")) for _ in range(2)]
        started = eventually(lambda: bare._slots._waiting and sleepers(psutil.Process(), "613"))
        bare.cancel()
        assert [future.result().status for future in futures] == ["cancelled", "cancelled"]
    eventually(lambda: not alive(started))
    assert value_of(bare, "return 3") == 3


def test_a_deadline_covers_the_wait_for_a_slot(bare):
    with Session(bare) as holder:
        holder.run("1")
        assert bare.run(job("pass", deadline=time.monotonic() + 0.05)).status == "timeout"


def test_a_closed_sandbox_runs_nothing_and_leaks_no_descriptor():
    before = psutil.Process().num_fds()
    with opened("subprocess") as sandbox:
        for body in ("pass", "os._exit(1)"):
            sandbox.run(job(body))
        family = processes(sandbox)
    assert sandbox.run(Job("")).status == "cancelled"
    assert not alive(family)
    assert psutil.Process().num_fds() <= before


def test_slots_go_first_come_first_served():
    slots, served = Slots(1), []

    def queue_up(number):
        with slots.hold(None):
            served.append(number)

    with ThreadPoolExecutor(5) as pool:
        with slots.hold(None):
            for number in range(5):
                pool.submit(queue_up, number)
                eventually(lambda: len(slots._waiting) > number)  # noqa: B023
        queue_up("last")
    assert served == [0, 1, 2, 3, 4, "last"]


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/pod/job\n",
            {"pod/cpu.max": "150000 100000", "pod/memory.max": "1000", "pod/job/memory.max": "max"},
        ),
        (
            "4:memory:/not/mounted\n1:cpu,cpuacct:/\n",
            {
                "cpu,cpuacct/cpu.cfs_quota_us": "50000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "1000",
            },
        ),
    ],
)
def test_a_containers_limits_are_used(membership, files, tmp_path, monkeypatch):
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(resources, "CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "MEMBERSHIP", tmp_path / "membership")
    assert (resources.cores(), resources.memory_bytes()) == (1, 1000)
    monkeypatch.setattr(resources, "MEMBERSHIP", tmp_path / "absent")
    assert resources.memory_bytes() == psutil.virtual_memory().total


def test_usage_can_be_read_without_proc():
    ((group, resident),) = [row[1:] for row in usage.processes_by_ps() if row[0] == os.getpid()]
    assert group == os.getpgid(0)
    assert resident == pytest.approx(psutil.Process().memory_info().rss, rel=0.2)
