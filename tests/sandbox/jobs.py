"""Short ways to write jobs, and to find the processes of a sandbox."""

import contextlib
import textwrap
import time
import venv

import psutil
import pytest

from prism.sandbox import Job, open_sandbox
from profilers.errors import InputError

IMPORTS = "import ctypes, glob, os, signal, socket, subprocess, sys, time\n"


def job(body, payload=None, **options):
    return Job(f"{IMPORTS}def main(p):\n{textwrap.indent(textwrap.dedent(body), '    ')}", payload, **options)


def value_of(sandbox, body, payload=None, **options):
    outcome = sandbox.run(job(body, payload, **options))
    assert outcome.status == "ok", outcome
    return outcome.value


@contextlib.contextmanager
def opened(isolation, slots=2, **options):
    with open_sandbox(slots, isolation=isolation, **{"preload": (), **options}) as sandbox:
        try:
            assert sandbox.isolation.name == isolation
        except InputError as error:
            pytest.skip(str(error))
        yield sandbox


def make_environment(folder):
    """An empty virtual environment; returns its site-packages."""
    venv.create(folder, symlinks=True)
    return next(folder.glob("lib/*/site-packages"))


def processes(sandbox):
    """The server's process first, then all below it."""
    top = psutil.Process(sandbox._server._process.pid)
    return [top, *top.children(recursive=True)]


def alive(found):
    living = []
    for process in found:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


def sleepers(top, marker):
    """The `sleep` commands that a test started with this argument, below the process `top`."""
    found = []
    for process in top.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if process.cmdline() == ["sleep", marker]:
                found.append(process)
    return found


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result
