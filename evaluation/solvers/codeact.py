"""`codeact`: the model alternates reasoning with Python in one lasting session, in DSGym's tag protocol."""

from __future__ import annotations

import re
import textwrap

from evaluation.attempt import Attempt
from evaluation.model import Settings
from evaluation.solvers import SolverError, option
from prism.sandbox import Outcome
from prism.sandbox.capture import Capture
from prism.sandbox.interpreter import Interpreter
from prism.sandbox.session import Session
from profilers.errors import InputError

SHOWN_OUTPUT = 40_000
SHOWN_TRACEBACK = 800
LIBRARIES = ("pandas", "numpy", "scipy", "scikit-learn", "statsmodels", "matplotlib", "lightgbm", "xgboost")
SYSTEM = """\
You answer a question about data by running Python, one step at a time.

Begin every reply with your thinking in <reasoning></reasoning>. Follow it with exactly one of:
- <python>code to run</python>. Stop there. What it prints comes back in <information></information>.
- <answer>the final answer</answer>, in just the format that the question asks for. This ends the task.

Variables last from one step to the next, as in a notebook. A step may take {seconds} seconds. There is no \
network, and the data files are read-only. Installed: {libraries}.
You have {turns} replies in all. Code in the last one is not run, so it must hold the answer."""
REMINDER = "That reply had neither <python></python> nor <answer></answer>. Send one of the two."
LAST_TURN = "Your next reply is the last: give the <answer>."


def check(settings: Settings) -> None:
    if settings.sandbox:
        raise InputError("codeact keeps a Python session, which --sandbox cannot: its calls are stateless.")
    if settings.python:
        Interpreter.find(settings.python)


def cut(reply: str) -> str:
    """What follows the code was written without seeing its result."""
    for closing in ("</python>", "</answer>"):
        if closing in reply:
            return reply.partition(closing)[0] + closing
    return reply


def tagged(tag: str, reply: str) -> str | None:
    found = re.search(f"<{tag}>(.*?)</{tag}>", reply, re.DOTALL)
    return found[1] if found else None


def unwrap(code: str) -> str:
    fenced = re.fullmatch(r"\s*```(?:python3?|py)?(.*)```\s*", code, re.DOTALL)
    return textwrap.dedent(fenced[1] if fenced else code).strip()


def information(outcome: Outcome) -> str:
    output = Capture(SHOWN_OUTPUT)
    output.add(outcome.output.encode())
    shown = (
        f"{output.text()}{outcome.error[-SHOWN_TRACEBACK:]}".strip() or "The code ran and printed nothing."
    )
    # Data is not to end the block and speak as the user.
    return "<information>{}</information>".format(shown.replace("</information>", "<\\/information>"))


def solve(attempt: Attempt) -> None:
    settings = attempt.settings
    turns, seconds = int(option(settings, "turns")), int(option(settings, "seconds"))
    sandbox = attempt.sandbox(python=settings.python, preload=("pandas",))
    versions = sandbox.versions()
    libraries = ", ".join(f"{name} {versions[name]}" for name in LIBRARIES if name in versions)
    files = "\n".join(attempt.files) or "(none: answer from the question alone)"
    messages = [
        {"role": "system", "content": SYSTEM.format(seconds=seconds, turns=turns, libraries=libraries)},
        {"role": "user", "content": f"{attempt.question}\n\nData files in the working folder:\n{files}"},
    ]
    with Session(sandbox, attempt.files, threads=settings.threads) as session:
        for turn in range(1, turns + 1):
            reply = cut(attempt.llm.chat(messages, temperature=0, purpose="step").text)
            attempt.mark(turns=turn)
            if (answer := tagged("answer", reply)) is not None:
                attempt.answer(answer.strip())
                return
            if turn == turns:
                break
            observation = REMINDER
            if (code := tagged("python", reply)) is not None:
                observation = information(session.run(unwrap(code), seconds, deadline=attempt.deadline))
            if turn == turns - 1:
                observation += f"\n{LAST_TURN}"
            messages.append({"role": "assistant", "content": reply or "(empty)"})
            messages.append({"role": "user", "content": observation})
    raise SolverError(f"no answer in {turns} turns")
