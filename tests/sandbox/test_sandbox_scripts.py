import pytest

from prism.sandbox.scripts import run_script
from prism.sandbox.session import Session
from profilers.errors import InputError


def test_a_script_runs_as_main_among_its_files(any_local, tmp_path):
    (tmp_path / "in").write_text("from disk")
    code = """
import atexit, pickle, subprocess, sys, threading, time
import helper

class Own: pass

if __name__ == "__main__":
    pickle.loads(pickle.dumps(Own()))
    never_closed = open("out.txt", "w")
    never_closed.write(open("input/data.txt").read() + helper.END)
    subprocess.run([sys.executable, "-c", "print('child')"])
    threading.Thread(target=lambda: (time.sleep(0.05), print("thread"))).start()
    atexit.register(print, "exit")
    print("warning", file=sys.stderr)
"""
    files = {"input/data.txt": tmp_path / "in", "helper.py": b"END = '!'"}
    result = run_script(any_local, code, files, ["out.txt", "absent.txt", "input"])
    assert (result.status, result.return_code) == ("ok", 0)
    assert (result.stdout, result.stderr) == ("child\nthread\nexit\n", "warning\n")
    assert result.files == {"out.txt": b"from disk!"}


@pytest.mark.parametrize(
    ("code", "status", "return_code", "stderr"),
    [
        ("raise SystemExit", "ok", 0, ""),
        ("raise SystemExit(4)", "error", 4, ""),
        ("raise SystemExit('why')", "error", 1, "why"),
        ("\n{}['key']", "error", 1, 'Traceback (most recent call last):\n  File "script.py", line 2'),
        ("def (", "error", 1, "SyntaxError"),
        ("input()", "error", 1, "EOFError"),
        ("bytearray(1 << 42)", "memory", 1, "MemoryError"),
        ("import os; os.abort()", "crash", -6, ""),
    ],
)
def test_how_a_script_ended(bare, code, status, return_code, stderr):
    result = run_script(bare, code)
    assert (result.status, result.return_code) == (status, return_code)
    assert stderr in result.stderr


def test_output_and_files_come_back_after_a_time_out(bare):
    code = "open('early', 'w').write('1'); print('begun'); import time; time.sleep(600)"
    result = run_script(bare, code, fetch=["early"], seconds=1)
    assert (result.status, result.return_code) == ("timeout", None)
    assert (result.stdout, result.files) == ("begun\n", {"early": b"1"})


def test_long_output_keeps_its_start_and_end(bare):
    stdout = run_script(bare, "print('start', 'x' * 5_000_000, 'end')").stdout
    assert stdout.startswith("start") and stdout.endswith("end\n")
    assert len(stdout) < 1_100_000


@pytest.mark.parametrize("name", ["../up", "/root", "", "a/../../b"])
def test_a_name_outside_the_folder_is_refused(bare, name):
    for options in ({"files": {name: b""}}, {"fetch": [name]}):
        with pytest.raises(InputError, match="inside the working folder"):
            run_script(bare, "", **options)


def test_a_session_keeps_its_state_through_errors_and_time_outs(bare):
    with Session(bare, {"data/a.txt": b"40"}) as session:
        assert session.run("x = int(open('data/a.txt').read())").output == ""
        failed = session.run("x += 1\nx.nothing")
        assert failed.status == "error"
        assert failed.error.startswith('Traceback (most recent call last):\n  File "<cell 2>", line 2')
        assert (
            session.run("import time\ntry: time.sleep(600)\nexcept Exception: pass", 0.1).status == "timeout"
        )
        assert session.run("print('is'); x + 1").output == "is\n42\n"


def test_a_sessions_files_are_read_only(isolating):
    with Session(isolating, {"a.txt": b"1"}) as session:
        assert "PermissionError" in session.run("open('a.txt', 'w')").error


def test_a_session_that_crashed_says_so_and_starts_again(bare):
    with Session(bare, {"a.txt": b"1"}) as session:
        crashed = session.run("x = 1; import os; os._exit(1)")
        assert crashed.status == "crash"
        assert "restarted" in crashed.error
        assert session.run("'x' in dir(), open('a.txt').read()").output == "(False, '1')\n"
