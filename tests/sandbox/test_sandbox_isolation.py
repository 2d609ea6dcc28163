import os
import platform
import shutil
import socket
import sys
from pathlib import Path

import pytest

import prism
from prism.sandbox import open_sandbox
from prism.sandbox.session import Session
from profilers.errors import InputError
from tests.sandbox.jobs import alive, job, make_environment, opened, processes, value_of

ISOLATING = pytest.mark.parametrize("isolation", ["bubblewrap", "landlock"])
READ = """
found = {}
for path in p:
    try:
        found[path] = open(path, "rb").read()
    except OSError:
        pass
return found
"""


def test_files_outside_can_be_neither_read_nor_changed(isolating, tmp_path):
    secret = tmp_path / "labels.csv"
    secret.write_text("1,0,1")
    before = secret.stat()
    assert value_of(isolating, READ, [str(secret), prism.__file__, __file__]) == {}
    attempts = [
        "open(p, 'w')",
        "os.remove(p)",
        "os.truncate(p, 0)",
        "os.chmod(p, 0)",
        "os.utime(p, (0, 0))",
        "os.rename(p, 'mine')",
        "os.link(p, 'mine')",
        "open(p + '.new', 'w')",
    ]
    for attempt in attempts:
        isolating.run(job(attempt, str(secret)))
    after = secret.stat()
    assert (after.st_mode, after.st_mtime, after.st_nlink) == (before.st_mode, before.st_mtime, 1)
    assert secret.read_text() == "1,0,1"
    assert list(tmp_path.iterdir()) == [secret]


def test_the_installed_libraries_are_read_only(isolating):
    assert value_of(isolating, "import pytest; return open(pytest.__file__).read(1)")
    outcome = isolating.run(job("import pytest; open(pytest.__file__, 'a')"))
    assert "Read-only" in outcome.error or "Permission denied" in outcome.error


@ISOLATING
def test_the_parents_environment_is_out_of_reach(isolation, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "hunter2")
    with opened(isolation, environment={"GIVEN": "yes"}) as sandbox:
        environment = value_of(sandbox, "return dict(os.environ)")
        others = value_of(sandbox, READ, [f"/proc/{os.getpid()}/environ"])
    assert environment["GIVEN"] == "yes"
    assert "hunter2" not in str(environment)
    assert others == {}


def test_a_job_computes_with_the_kernel_that_the_user_chose(monkeypatch):
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Nehalem")
    with opened("subprocess") as sandbox:
        assert value_of(sandbox, "return os.environ.get('OPENBLAS_CORETYPE')") == "Nehalem"


def test_no_listener_can_be_reached(isolating, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        unix.bind(f"\0prism-test-{os.getpid()}")
        attempts = {
            "socket.create_connection(tuple(p))": tcp,
            "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', tuple(p))": udp,
            "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', p)": unix,
        }
        for attempt, listener in attempts.items():
            assert "PermissionError" in isolating.run(job(attempt, listener.getsockname())).error
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                listener.accept() if listener is tcp else listener.recv(1)


def test_a_running_siblings_files_and_memory_are_out_of_reach(isolating):
    with Session(isolating, {"labels": b"held-out"}) as sibling:
        folder = sibling.run("import os; print(os.getcwd(), end='')").output
        for shared in ("/tmp", "/dev/shm"):
            sibling.run(f"open('{shared}/prism-test-labels', 'w').write('held-out')")
        pids = [process.pid for process in processes(isolating)]
        paths = [f"{folder}/labels", "/tmp/prism-test-labels", "/dev/shm/prism-test-labels"]
        paths += [f"/proc/{pid}/{name}" for pid in pids for name in ("cwd/labels", "maps", "cmdline")]
        assert value_of(isolating, READ, paths) == {}
        assert value_of(isolating, "return glob.glob('/proc/[0-9]*')") in ([], ["/proc/1", "/proc/2"])
        assert sibling.run("open('labels').read()").output == "'held-out'\n"


def test_a_job_inherits_no_socket_of_the_server_or_a_sibling(any_local):
    count = """
    import stat
    kinds = []
    for handle in range(3, 64):
        try:
            kinds.append(stat.S_ISSOCK(os.fstat(handle).st_mode))
        except OSError:
            pass
    return sum(kinds)
    """
    with Session(any_local) as sibling:
        sibling.run("1")
        assert value_of(any_local, count) == 1


def test_the_server_and_a_sibling_cannot_be_signalled(isolating):
    signal_each = """
    reached = []
    for pid in p:
        try:
            os.kill(pid, signal.SIGKILL)
            reached.append(pid)
        except OSError:
            pass
    return reached
    """
    with Session(isolating) as sibling:
        sibling.run("kept = 7")
        family = processes(isolating)
        assert value_of(isolating, signal_each, [process.pid for process in family]) == []
        assert alive(family) == family
        assert sibling.run("kept").output == "7\n"


def test_a_job_has_no_privilege_and_cannot_gain_one(isolating):
    body = """
    libc = ctypes.CDLL(None)
    status = dict(line.split(":", 1) for line in open("/proc/self/status"))
    refused = libc.unshare(0x10000000), libc.ptrace(0, 0, 0, 0)
    return int(status["CapPrm"], 16), int(status["NoNewPrivs"]), *refused
    """
    assert value_of(isolating, body) == [0, 1, -1, -1]


def test_each_job_starts_in_an_empty_folder_that_is_its_home(any_local):
    body = """
    import tempfile
    seen = os.listdir()
    open("left", "w").close()
    return seen, all(os.path.samefile(".", f) for f in (os.environ["HOME"], tempfile.gettempdir()))
    """
    assert value_of(any_local, body) == value_of(any_local, body) == [[], True]


def test_a_jobs_folder_is_removed_whatever_its_modes():
    with opened("subprocess") as sandbox:
        folder = Path(value_of(sandbox, "os.makedirs('a/b'); os.chmod('a', 0); return os.getcwd()"))
        assert not folder.exists()
    assert not folder.parent.exists()


@ISOLATING
def test_readable_paths_are_readable_and_no_more(isolation, tmp_path):
    (tmp_path / "cache").mkdir()
    inside, single, beside = tmp_path / "cache" / "model", tmp_path / "single", tmp_path / "beside"
    for path in (inside, single, beside):
        path.write_bytes(b"x")
    with opened(isolation, readable=[inside.parent, single, tmp_path / "absent"]) as sandbox:
        assert value_of(sandbox, READ, [str(inside), str(single), str(beside)]) == {
            str(inside): b"x",
            str(single): b"x",
        }
        assert sandbox.run(job("open(p, 'w')", str(inside))).status == "error"
    assert inside.read_bytes() == b"x"


@ISOLATING
def test_an_environment_inside_a_project_shows_neither_the_project_nor_its_packages(isolation, tmp_path):
    site = make_environment(tmp_path)
    (site / "evaluation").mkdir()
    (site / "Some_Library-1.2.dist-info").mkdir()
    (site / "editable.pth").write_text(str(tmp_path))
    (site / "some_library.py").write_text("ANSWER = 42")
    hidden = [tmp_path / "train.csv", site / "evaluation" / "truth.csv"]
    for path in hidden:
        path.write_text("secret")
    hidden.append(tmp_path / "lib64" / hidden[1].relative_to(tmp_path / "lib"))
    with opened(isolation, python=tmp_path / "bin" / "python") as sandbox:
        assert value_of(sandbox, "import some_library; return some_library.ANSWER") == 42
        assert value_of(sandbox, READ, list(map(str, hidden))) == {}
        assert sandbox.versions() == {"some-library": "1.2", "python": platform.python_version()}


def test_a_bubblewrap_that_does_not_work_is_passed_over_and_named(tmp_path, monkeypatch):
    broken = tmp_path / "bwrap"
    broken.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n")
    broken.chmod(0o755)
    monkeypatch.setattr(shutil, "which", lambda _: str(broken))
    monkeypatch.setattr(sys, "platform", "linux")
    with open_sandbox(1, preload=()) as sandbox:
        assert sandbox.isolation.name != "bubblewrap"
        assert "uid map" in sandbox.isolation.detail
        assert value_of(sandbox, "return 1") == 1
    monkeypatch.setenv("PRISM_ISOLATION", "bubblewrap")
    with open_sandbox(1, preload=()) as sandbox, pytest.raises(InputError, match="uid map"):
        sandbox.run(job("pass"))


def test_another_system_gets_a_subprocess_that_says_it_does_not_isolate(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with open_sandbox(1, preload=()) as sandbox:
        assert (sandbox.isolation.name, sandbox.isolation.isolates) == ("subprocess", False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"slots": 0}, "at least one slot"),
        ({"slots": 1, "isolation": "docker"}, "unknown isolation"),
        ({"slots": 1, "python": __file__}, "not a Python interpreter"),
        ({"slots": 1, "url": "127.0.0.1:1"}, "must be a URL"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        open_sandbox(**options)
