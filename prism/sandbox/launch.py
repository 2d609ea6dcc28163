"""Start the fork server under the strongest isolation that works on this machine."""

from __future__ import annotations

import contextlib
import json
import os
import platform
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from prism.sandbox.child import THREAD_VARIABLES
from prism.sandbox.interpreter import Interpreter
from prism.sandbox.job import Isolation
from prism.sandbox.pretrained import VARIABLE, mounted, pretrained_folder
from prism.sandbox.shipping import LOADER, sources

# These choose the numeric libraries' kernels. With other kernels than the user's own Python has, the
# exported script would differ from the run in its last digits.
INHERITED = (
    *("LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "MKL_CBWR", "MKL_ENABLE_INSTRUCTIONS"),
    *("NPY_DISABLE_CPU_FEATURES", "NPY_ENABLE_CPU_FEATURES", "ATEN_CPU_CAPABILITY", "ONEDNN_MAX_CPU_ISA"),
)
ISOLATIONS = {
    "bubblewrap": "namespaces and a seccomp filter: no network, and only the job's own files",
    "landlock": "Landlock and a seccomp filter: no network, and only the job's own files",
    "seatbelt": "macOS's Seatbelt: no network, and only the job's own files",
    "subprocess": "limits on time and memory only: code can read your files and use the network",
}
# A server with the default preload also imports these, each after a job has. All are then safe to fork.
# fmt: off
LAZY = (
    "catboost", "xgboost", "scipy.signal", "scipy.fft", "scipy.cluster.hierarchy", "sklearn.cluster",
    "sklearn.neural_network", "sklearn.gaussian_process", "sklearn.kernel_approximation",
    "sklearn.kernel_ridge", "sklearn.naive_bayes", "sklearn.discriminant_analysis", "sklearn.calibration",
    "sklearn.feature_selection", "sklearn.cross_decomposition", "sklearn.mixture", "sklearn.dummy",
    "statsmodels.api", "pyarrow.parquet", "sqlite3",
)
# fmt: on
IMPORTER = """
import contextlib, sys
for name in sys.argv[1:]:
    with contextlib.suppress(Exception):
        __import__(name)
"""
BOOTSTRAP = f"""{LOADER}
sys.path[:] = filter(None, sys.path)
import json
given = json.load(sys.stdin)
load_package(given["sources"]).main(given["settings"])
"""


@dataclass(frozen=True)
class Plan:
    interpreter: Interpreter
    preload: tuple[str, ...]
    lazy: tuple[str, ...]
    readable: tuple[Path, ...]
    memory: int
    environment: dict[str, str]

    def visible(self) -> list[str]:
        """The paths that exist, less those that another one already shows."""
        kept: list[Path] = []
        wanted = [*self.interpreter.visible(), *self.readable, *mounted()]
        for path in sorted({*wanted, *map(Path.resolve, wanted)}):
            if path.exists() and not any(path.is_relative_to(folder) for folder in kept):
                kept.append(path)
        return list(map(str, kept))

    def variables(self, isolation: str, home: str) -> dict[str, str]:
        return {
            "PATH": f"{self.interpreter.executable.parent}:/usr/bin:/bin",
            "HOME": home,
            "TMPDIR": home,
            "USER": "sandbox",
            "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",  # macOS otherwise aborts some forked children
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "PYTHONUTF8": "1",
            "PYTHONHASHSEED": "0",
            "PYTHONUNBUFFERED": "1",
            "MPLBACKEND": "Agg",
            VARIABLE: str(pretrained_folder() or "none"),
            "HF_HUB_OFFLINE": "1",  # a model that no skill declared fails at once, and not after retries
            **dict.fromkeys(THREAD_VARIABLES, "1"),
            # On a busy machine, threads that wait by spinning make a LightGBM fit many times slower.
            "GOMP_SPINCOUNT": "3000",
            # joblib's pools need /dev/shm, which only bubblewrap can make private.
            **({"JOBLIB_MULTIPROCESSING": "0"} if isolation in ("landlock", "seatbelt") else {}),
            **{name: os.environ[name] for name in INHERITED if name in os.environ},
            **self.environment,
        }


class Unavailable(Exception):
    """This isolation does not work here; the message says why."""


def suits(name: str) -> bool:
    if name == "seatbelt":
        return sys.platform == "darwin"
    return name == "subprocess" or (sys.platform == "linux" and platform.machine() in ("x86_64", "aarch64"))


def bubblewrap(visible: list[str], hidden: list[str]) -> list[str]:
    program = shutil.which("bwrap")
    if not program:
        raise Unavailable("bwrap is not installed")
    command = [program, "--unshare-all", "--unshare-user", "--uid", "0", "--gid", "0", "--as-pid-1"]
    # The server keeps one capability, inside its own user namespace, to give each child further namespaces.
    command += ["--cap-drop", "ALL", "--cap-add", "CAP_SYS_ADMIN", "--die-with-parent", "--new-session"]
    command += ["--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for path in visible:
        command += ["--ro-bind", path, path]
    for path in [*hidden, "/dev/pts"]:
        command += ["--tmpfs", path, "--remount-ro", path]
    return [*command, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/tmp", "--"]


def spellings(hidden: list[Path], visible: list[str]) -> list[str]:
    """Every place where a hidden folder shows, such as both lib/ and lib64/ of a virtual environment."""
    return [
        str(Path(shown, real.relative_to(Path(shown).resolve())))
        for real in {path.resolve() for path in hidden}
        for shown in visible
        if real.is_relative_to(Path(shown).resolve())
    ]


class ForkServer:
    """The parent's handle on one server process, which starts in the background."""

    def __init__(self, plan: Plan, candidates: Sequence[str]) -> None:
        self.plan = plan
        self.isolation: Isolation | None = None
        self.failures: list[str] = []
        self.probed, self.ready = threading.Event(), threading.Event()
        self.ended = False
        self.control: socket.socket | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._scratch = ""
        self._lock = threading.Lock()
        # bwrap dies with the thread that started it, so this thread lives as long as the server does.
        self._thread = threading.Thread(target=self._keep, args=(candidates,), name="sandbox", daemon=True)
        self._thread.start()

    def _keep(self, candidates: Sequence[str]) -> None:
        try:
            for name in candidates:
                try:
                    self._run(name)
                    return
                except (Unavailable, OSError) as error:
                    self.failures.append(f"{name}: {error}")
                finally:
                    shutil.rmtree(self._scratch, ignore_errors=True)
        finally:
            self.ended = True
            self.probed.set()
            self.ready.set()

    def _run(self, name: str) -> None:
        if not suits(name):
            raise Unavailable(f"it needs {'macOS' if name == 'seatbelt' else 'Linux on x86-64 or ARM64'}")
        plan, visible = self.plan, self.plan.visible()
        hidden = spellings(plan.interpreter.hidden(), visible)
        wrapper = bubblewrap(visible, hidden) if name == "bubblewrap" else []
        self._scratch = "" if wrapper else tempfile.mkdtemp(prefix="prism-sandbox-")
        ours, theirs = socket.socketpair()
        with ours:
            with theirs, self._lock:
                if self.ended:
                    return
                settings = {
                    "isolation": name,
                    "control": theirs.fileno(),
                    "scratch": self._scratch,
                    "visible": visible,
                    "hidden": hidden,
                    "sites": list(map(str, plan.interpreter.sites)),
                    "preload": plan.preload,
                    "lazy": plan.lazy,
                    "memory": plan.memory,
                    "disk": plan.memory // 2,
                }
                self.control = ours
                process = self._process = subprocess.Popen(
                    [*wrapper, plan.interpreter.executable, "-s", "-c", BOOTSTRAP],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                    cwd=self._scratch or "/",
                    env=plan.variables(name, self._scratch or "/tmp"),
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,  # out of reach of the terminal's Ctrl-C
                )
            confinement = ("syscalls", "confine", "seatbelt", "canaries")
            code = sources("codec", "child", *confinement, "usage", "rehearsal", "server")
            self._attend(name, process, ours, json.dumps({"sources": code, "settings": settings}).encode())

    def _attend(
        self, name: str, process: subprocess.Popen[bytes], control: socket.socket, given: bytes
    ) -> None:
        assert process.stdin and process.stderr
        with process:
            with contextlib.suppress(BrokenPipeError), process.stdin:
                process.stdin.write(given)
            if control.recv(1) != b"P":
                lines = process.stderr.read().decode(errors="replace").strip().splitlines()
                raise Unavailable(lines[-1] if lines else "the server ended without a message")
            passed_over = "".join(f"; not {failure}" for failure in self.failures)
            self.isolation = Isolation(name, name != "subprocess", ISOLATIONS[name] + passed_over)
            self.probed.set()
            with contextlib.suppress(OSError):
                self._write_bytecode(self.plan.preload)
            with contextlib.suppress(OSError):
                control.sendall(b"G")
                if control.recv(1) == b"R":
                    self.ready.set()
                    self._write_bytecode(self.plan.lazy)

    def _write_bytecode(self, modules: Sequence[str]) -> None:
        """Some installers compile nothing. A server cannot write, and would compile anew at every start."""
        missing = self.plan.interpreter.uncompiled(modules)
        if not missing or sys.dont_write_bytecode:
            return
        with tempfile.TemporaryDirectory() as home:
            importer = subprocess.Popen(
                [self.plan.interpreter.executable, "-I", "-c", IMPORTER, *missing],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=self.plan.variables("subprocess", home),
            )
            with importer:
                while importer.poll() is None and not self.ended:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        importer.wait(0.1)
                importer.kill()

    def alive(self) -> bool:
        return not self.ended and self._process is not None and self._process.poll() is None

    def stop(self) -> None:
        with self._lock:
            self.ended = True
            process, control = self._process, self.control
        if process and control:
            with contextlib.suppress(OSError):
                control.shutdown(socket.SHUT_RDWR)  # at which a server kills its children and ends
            self._thread.join(2 if self.ready.is_set() else 0)
            if process.poll() is None:
                with contextlib.suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
        self._thread.join(5)
