"""Attempts on a dask.distributed cluster. Files travel as bytes; answers never leave the client."""

from __future__ import annotations

import asyncio
import socket
import tempfile
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from pathlib import Path

from evaluation import provenance, solvers
from evaluation.launch import Delivery, Order, launch, unpack
from evaluation.machines import probe
from evaluation.model import Settings
from prism.sandbox.resources import cores
from profilers.errors import InputError

CONNECT_SECONDS = 30.0
WAIT_SECONDS = 60


@dataclass(frozen=True)
class Parcel:
    """Settings, with the contents of the files that they name."""

    settings: Settings
    files: Mapping[str, bytes]

    @classmethod
    def pack(cls, settings: Settings, task: str = "") -> Parcel:
        files = {}
        if settings.skills:
            root = Path(settings.skills)
            for path in root.rglob("*"):
                inside = path.relative_to(root)
                if path.is_file() and not any(part.startswith((".", "__")) for part in inside.parts):
                    files[f"skills/{root.name}/{inside.as_posix()}"] = path.read_bytes()
        if settings.answers:
            files[f"answers/{Path(settings.answers).name}"] = Path(settings.answers).read_bytes()
        if task and (record := settings.options.get("record")) and not solvers.is_plugin(settings.solver):
            files["record.json"] = Path(record.replace("{task}", task)).read_bytes()
        return cls(settings, files)

    def open(self, folder: Path) -> Settings:
        unpack(self.files, folder)
        settings = self.settings
        if settings.skills:
            (skills := folder / "skills" / Path(settings.skills).name).mkdir(parents=True, exist_ok=True)
            settings = replace(settings, skills=str(skills))
        if settings.answers:
            settings = replace(settings, answers=str(folder / "answers" / Path(settings.answers).name))
        if "record.json" in self.files:
            settings = replace(settings, options={**settings.options, "record": str(folder / "record.json")})
        return settings


class Cluster:
    """A worker attempts as many tasks at once as it has threads. Dask runs a lost worker's task again."""

    def __init__(self, address: str, threads: int | None = None, hidden: Sequence[Path] = ()) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                "--scheduler needs Dask, the extra `cluster`: pip install distributed."
            ) from None
        # A task's files are meant to be in its message: scattered data would be lost with a worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            self.client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        try:
            self.client.wait_for_workers(1, timeout=WAIT_SECONDS)
            hosts = self.client.run(_host)
        except (TimeoutError, ImportError) as error:
            self.close()
            raise InputError(
                f"the scheduler at {address} has no worker with PRISM installed: {error}"
            ) from None
        tasks_on: Counter[tuple[str, int]] = Counter()
        for worker, count in self.client.nthreads().items():
            if worker in hosts:
                tasks_on[hosts[worker]] += count
        self.threads = threads or max(1, min(cores // count for (_, cores), count in tasks_on.items()))
        self.slots = 2 * tasks_on.total()  # so that no worker waits while a result is scored
        self._hidden = hidden

    def probe(self, settings: Settings) -> str:
        ours = provenance.installation(settings)
        reports = self.client.run(_inspect, Parcel.pack(settings))
        for worker, (theirs, _) in reports.items():
            for name in ours:
                if theirs[name] != ours[name]:
                    raise InputError(
                        f"the worker {worker} differs in {name}: {theirs[name]}, not {ours[name]}."
                    )
        return "+".join(sorted({isolation for _, isolation in reports.values()}))

    def attempt(self, order: Order) -> Delivery:
        from distributed import KilledWorker

        parcel = Parcel.pack(order.settings, order.name)
        try:
            future = self.client.submit(_attempt, order, parcel, self._hidden, pure=False)
            return future.result()
        except KilledWorker:
            return Delivery({}, 0.0, "every worker that tried the task died")
        except (CancelledError, RuntimeError, OSError) as error:
            raise ConnectionError(f"the cluster failed ({error}). Run the same command to resume.") from error

    def close(self) -> None:
        self.client.close()


def _host() -> tuple[str, int]:
    return socket.gethostname(), cores()


async def _inspect(parcel: Parcel) -> tuple[dict[str, object], str]:
    def look() -> tuple[dict[str, object], str]:
        with tempfile.TemporaryDirectory(prefix="prism-bench-") as folder:
            settings = parcel.open(Path(folder))
            solvers.check(settings)
            return provenance.installation(settings), probe(settings)

    return await asyncio.to_thread(look)  # the worker's event loop must keep its heartbeat


def _attempt(order: Order, parcel: Parcel, hidden: Sequence[Path]) -> Delivery:
    with tempfile.TemporaryDirectory(prefix="prism-bench-") as folder:
        return launch(replace(order, settings=parcel.open(Path(folder))), hidden=hidden)
