"""How a warm run's retrieval scales: `python benchmarks/retrieval_scale.py WORK_DIR [SKILLS]`.

It generates skills in WORK_DIR, indexes them with the real embedder, and times fresh processes that do what a
run does: load the library and the record, and retrieve for every stage, round after round. It also times a
whole `prism skills search`.
"""

from __future__ import annotations

import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from profilers.vocabulary import CHALLENGES
from skills_kb import Library, Retriever
from skills_kb.manage import write_files
from skills_kb.skill import skill_text

REPEATS = 11
RUN = """
import json, sys, time
marks = [time.process_time()]
from skills_kb import Library, Retriever, Situation
from skills_kb.skill import STAGES
marks.append(time.process_time())
words = json.loads(sys.argv[1])
library = Library.load(sys.argv[2:])
marks.append(time.process_time())
found = dict.fromkeys(["skewed-target", "categoricals", "high-cardinality", "missing-values", "dates"], 0.6)
with Retriever(library, words) as retriever:
    for turn in range(12):
        if turn % 4 == 3:  # A kept block has answered a challenge.
            found[list(found)[turn // 4]] = 0.1
        for stage in STAGES:
            retriever.retrieve(stage, Situation("regression", "r2", 2000, 20, found, words))
marks.append(time.process_time())
assert not retriever.notice and not {"torch", "chromadb"} & set(sys.modules)
print(json.dumps([after - before for before, after in zip([0, *marks], marks)] + [marks[-1]]))
"""
STEPS = ("start", "import", "load", "retrieve", "all four", "search")
QUESTION = "the target is skewed"


def generate(folder: Path, numbers: range) -> None:
    """Skills with the built-in ones' stages and challenges, each described in words of its own."""
    models = Library.load().skills
    words = sorted({word for skill in models for word in skill.description.split()})
    for number in numbers:
        like, name, rng = models[number % len(models)], f"generated-{number}", random.Random(number)
        if not (folder / name).exists():
            metadata = {key: " ".join(getattr(like, key)) for key in ("tasks", "challenges", "requires")}
            description = " ".join([*like.description.split()[:8], *rng.sample(words, 8)])
            files = {
                "SKILL.md": skill_text(name, description, {"stage": like.stage, **metadata}, "Generated.")
            }
            write_files(folder / name, files | ({"scripts/block.py": like.code} if like.code else {}))


def embedded(folders: list[Path]) -> int:
    with Retriever(Library.load(folders), CHALLENGES) as retriever:
        if not retriever.warm([QUESTION]):
            sys.exit(retriever.notice)
        return retriever.index.embedded


def timed(folders: list[Path]) -> list[float]:
    command = [sys.executable, "-c", RUN, json.dumps(CHALLENGES), *map(str, folders)]
    steps = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    search = [
        sys.executable,
        "-m",
        "prism",
        "skills",
        "search",
        QUESTION,
        *(f"--skills={f}" for f in folders),
    ]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(search, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return [*steps, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime]


def main(work: Path, count: int) -> None:
    os.environ.update(PRISM_CACHE=str(work / "cache"), PRISM_HOME=str(work / "home"))
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    many, one = work / "generated", work / "added"
    generate(many, range(count))
    print(f"Embedded {embedded([many])} skills for the large library, {embedded([])} for the built-in one.")
    # In turns, so that a change in the machine's load falls on both.
    runs = [(timed([]), timed([many])) for _ in range(REPEATS)]
    print(f"{'CPU ms':<10}{len(Library.load().skills):>8}{len(Library.load([many]).skills):>8}{'ratio':>8}")
    for position, step in enumerate(STEPS):
        small, large = (statistics.median(1000 * run[side][position] for run in runs) for side in (0, 1))
        print(f"{step:<10}{small:>8.1f}{large:>8.1f}{large / small:>8.2f}")
    shutil.rmtree(one, ignore_errors=True)
    number = random.randrange(count, 10**9)
    generate(one, range(number, number + 1))
    print(f"Embedded {embedded([many, one])} after adding one skill.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 5000)
