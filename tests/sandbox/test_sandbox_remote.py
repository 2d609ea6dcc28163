import base64
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import prism
from prism.sandbox import open_sandbox, remote
from prism.sandbox.scripts import run_script
from prism.sandbox.session import Session
from profilers.errors import InputError
from tests.sandbox.fusion import Fusion, answer
from tests.sandbox.jobs import eventually, job


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(remote, "RETRY_PAUSES", (0, 0))
    with Fusion() as fusion:
        yield fusion


@pytest.fixture
def far(server):
    with open_sandbox(1, url=server.url + "/run_code") as sandbox:
        yield sandbox


def test_a_job_runs_with_its_data_threads_and_output(far, server):
    body = "print('x' * 1_000_000); return p * 2, os.environ['OMP_NUM_THREADS'], os.listdir()"
    outcome = far.run(job(body, np.arange(3), seconds=50, threads=3))
    assert (outcome.value[0].tolist(), *outcome.value[1:]) == ([0, 2, 4], "3", [])
    assert "bytes left out" in outcome.output
    assert 0 < server.requests[0]["run_timeout"] <= 50
    assert (far.isolation.name, far.isolation.isolates) == ("remote", None)


def test_an_exception_and_a_crash_are_told_apart(far):
    assert "ZeroDivisionError" in far.run(job("1 / 0")).error
    crashed = far.run(job("print('last words'); os.abort()"))
    assert (crashed.status, crashed.output) == ("crash", "last words\n")
    assert "SIGABRT" in crashed.error


def test_a_script_runs_remotely(far):
    result = run_script(far, "print(__name__); open('b', 'w').write(open('a').read())", {"a": b"hi"}, ["b"])
    assert (result.status, result.stdout, result.files) == ("ok", "__main__\n", {"b": b"hi"})


def test_versions_are_asked_once(far, server):
    assert far.versions()["numpy"] == far.versions()["numpy"] == np.__version__
    assert len(server.requests) == 1


JUNK = {remote.REPLY: base64.b64encode(b"\x80\x04 a pickle, say").decode()}


@pytest.mark.parametrize(
    ("step", "status", "cause"),
    [
        (answer("Success", "Finished", 0), "crash", "status 0"),
        (answer("Success", "Finished", 0, files=JUNK), "crash", "cannot be read"),
        (answer("Failed", "Finished", 3), "crash", "status 3"),
        (answer("Failed", "Finished", -6, stderr="what(): std::bad_alloc"), "memory", "out of memory"),
        (answer("Failed", "TimeLimitExceeded"), "timeout", "out of time"),
        (answer("SandboxError", "Error", message="no shell"), "crash", "no shell"),
        (answer("SandboxError", message="no runtime"), "crash", "no runtime"),
        ((422, {"detail": "field required"}), "crash", "HTTP 422"),
        ((500, {"detail": "boom", "traceback": []}), "crash", "boom"),
        ((200, ["something else"]), "crash", "something else"),
    ],
)
def test_each_answer_of_the_server_becomes_an_outcome(far, server, step, status, cause):
    server.script.append(step)
    outcome = far.run(job("pass"))
    assert outcome.status == status
    assert cause in outcome.error


def test_a_busy_gateway_is_tried_again(far, server):
    server.script += [(503, {}), answer("Failed", "Finished", 7)]
    assert "status 7" in far.run(job("pass")).error


def test_a_silent_server_holds_up_neither_a_deadline_nor_a_cancel(far, server):
    released = threading.Event()
    server.script += [lambda _: released.wait(60) and (500, {})] * 2
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(far.run, job("pass"))
        eventually(lambda: server.requests)
        assert far.run(job("pass", deadline=time.monotonic() + 0.1)).status == "timeout"
        assert len(server.requests) == 1  # there is one slot
        far.cancel()
        assert running.result().status == "cancelled"
    assert far.run(job("pass", deadline=time.monotonic() + 0.2)).status == "timeout"
    released.set()


def test_a_wrong_address_is_named_without_its_password(server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with open_sandbox(1, url=f"http://me:hunter2@127.0.0.1:{unused.getsockname()[1]}") as sandbox:
            with pytest.raises(InputError, match="no sandbox answers") as refusal:
                sandbox.versions()
            outcome = sandbox.run(job("pass"))
    assert outcome.status == "crash"
    assert "hunter2" not in f"{refusal.value} {outcome} {sandbox.isolation}"
    with open_sandbox(1, url=server.url + "/other") as sandbox, pytest.raises(InputError, match="is not a"):
        sandbox.versions()


def test_a_session_is_refused(far):
    with pytest.raises(InputError, match="local sandbox"):
        Session(far)


def test_a_wrong_address_stops_a_run_before_it_writes_anything(tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(InputError, match="no sandbox answers"):
            prism.solve(
                pd.DataFrame({"x": range(30), "y": range(30)}), "y", sandbox=url, out=tmp_path / "run"
            )
    assert not (tmp_path / "run").exists()
