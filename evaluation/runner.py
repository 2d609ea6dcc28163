"""Takes each task through a solver and the suite's scorer, and writes its result as it arrives."""

from __future__ import annotations

import errno
import shutil
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from evaluation.attempt import EXCHANGES
from evaluation.launch import Delivery, Order
from evaluation.machines import Machines
from evaluation.model import Row, Score, Settings, Suite, Task
from evaluation.results import Results
from prism.llm.client import read_log
from skills_kb.files import write_bytes


def run_tasks(
    suite: Suite, tasks: Sequence[Task], settings: Settings, machines: Machines, results: Results
) -> list[Row]:
    """The rows of `tasks`, running those that `results` lacks."""
    done = {(row["task"], row["variant"]) for row in results.rows}
    waiting = [task for task in tasks if (task.name, task.variant) not in done]
    if len(waiting) < len(tasks):
        print(f"Resuming: {len(tasks) - len(waiting)} of {len(tasks)} tasks are done.", file=sys.stderr)
    stopping = threading.Event()

    def finish(task: Task) -> Row:
        delivery = _attempt(task, settings, machines)
        if stopping.is_set():
            raise InterruptedError
        output = results.path / task.folder
        shutil.rmtree(output, ignore_errors=True)
        for name, data in delivery.files.items():
            write_bytes(output / name, data)
        return _result_row(score_row(suite, task, output), delivery) | _usage(output / EXCHANGES)

    with ThreadPoolExecutor(machines.slots) as pool:
        try:
            futures = [pool.submit(finish, task) for task in waiting]
            for count, future in enumerate(as_completed(futures), len(tasks) - len(waiting) + 1):
                results.add(row := future.result())
                print(f"[{count}/{len(tasks)}] {_progress(row)}", file=sys.stderr, flush=True)
        except BaseException:
            stopping.set()
            pool.shutdown(wait=False, cancel_futures=True)
            machines.close()
            raise
    wanted = {(task.name, task.variant) for task in tasks}
    return [row for row in results.rows if (row["task"], row["variant"]) in wanted]


def _attempt(task: Task, settings: Settings, machines: Machines) -> Delivery:
    try:
        files = {} if settings.withhold_data else {name: at.read_bytes() for name, at in task.files.items()}
        return machines.attempt(Order(task.name, task.question, files, settings, task.brief))
    except (OSError, ValueError) as error:
        # A full disk or a lost cluster would fail every later task too, and is no solver's fault.
        if isinstance(error, ConnectionError) or getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT):
            raise
        return Delivery({}, 0.0, f"the task could not be started: {error}")


def score_row(suite: Suite, task: Task, output: Path) -> Row:
    try:
        score = suite.score(task, output)
    except Exception as error:  # one damaged task must not stop a run
        score = Score(0.0, False, f"scoring failed: {type(error).__name__}: {error}")
    return {
        "task": task.name,
        "variant": task.variant,
        "type": task.type,
        "score": score.value,
        "valid": score.valid,
        "note": score.note[:500],
        "folder": task.folder,
        **score.facts,
    }


def _result_row(scored: Row, delivery: Delivery) -> Row:
    row = scored | {"seconds": round(delivery.seconds, 2), "error": delivery.error[:500]}
    # A solver's marks add fields and never replace the harness's.
    return row | {name: value for name, value in delivery.marks.items() if name not in row}


def _usage(log: Path) -> Row:
    """Counted from the saved exchanges, so that a solver which was stopped still has its tokens."""
    if not log.exists():
        return {}
    used = [exchange["usage"] for exchange in read_log(log)]
    return {
        "calls": sum(usage["calls"] for usage in used),
        "tokens": sum(usage["prompt_tokens"] + usage["completion_tokens"] for usage in used),
    }


def _progress(row: Row) -> str:
    score = "unscorable" if row["score"] is None else f"{row['score']:.4f}"
    if row.get("test_error") is not None:
        score = f"{row['metric']} error {row['test_error']:.6g}"
    trouble = [row["error"] or row["note"], row.get("llm_failure") and f"LLM FAILED: {row['llm_failure']}"]
    parts = [row["type"], row["task"], score, f"{row['seconds']:.1f} s", *filter(None, trouble)]
    return "  ".join(parts).splitlines()[0]
