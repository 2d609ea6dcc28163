"""The part of `prism skills distill` that writes cases, by asking an LLM or through Batch files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from prism.cli.skills_options import say
from prism.llm.client import Client
from prism.llm.errors import Refused
from prism.llm.parsing import json_in
from profilers.names import counted
from profilers.vocabulary import CHALLENGES
from skills_kb import Library, SkillError
from skills_kb.distill import batch
from skills_kb.distill.casebook import Casebook
from skills_kb.distill.casework import Examiner, Rejected, solution_prompt, system_prompt
from skills_kb.distill.documents import Document, read_document
from skills_kb.distill.notebook import Unreadable
from skills_kb.distill.solutions import Solution
from skills_kb.evidence import Answered


def label(solution: Solution) -> str:
    source = solution.source
    return source.get("file") or f"{source.get('competition', '')} place {source['place']}"


def documents_of(solution: Solution) -> list[Document]:
    documents = []
    for file, path in solution.files.items():
        try:
            documents.append(read_document(path, file))
        except Unreadable as reason:
            if str(reason) != "empty":
                say(f"skipped {path}: {reason}")
    return documents


class CaseDistiller:
    def __init__(
        self, solutions: Sequence[Solution], library: Library, book: Casebook, asked: Answered
    ) -> None:
        self.solutions = {solution.id: solution for solution in solutions}
        self.system = system_prompt(library.skills, CHALLENGES)
        self.examiner = Examiner(library.skills, CHALLENGES)
        self.book, self.asked = book, asked
        self.rejected: Counter[str] = Counter()
        self.kept = self.answered = 0

    def waiting(self) -> list[Solution]:
        done = self.book.solutions()
        return [
            solution for name, solution in self.solutions.items() if not (name in done or name in self.asked)
        ]

    def write_batch(self, path: Path, model: str) -> None:
        prompts = {}
        for solution in self.waiting():
            if documents := documents_of(solution):
                prompts[solution.id] = solution_prompt(solution, documents)
        if not prompts:
            raise SkillError("there is nothing to ask: every readable solution already has its cases")
        batch.write_requests(path, model, self.system, prompts)
        print(f"Wrote {counted(len(prompts), 'prompt')} to {path}. Read the replies with --batch-in.")

    def read_batch(self, paths: Sequence[Path]) -> None:
        replies = {name: text for path in paths for name, text in batch.read_replies(path).items()}
        if not replies.keys() & self.solutions.keys():
            raise SkillError("no reply is for these solutions; name the same paths as with --batch-out")
        for name, text in replies.items():
            if name not in self.solutions:
                say(f"skipped the reply {name}: it is for none of these solutions")
            elif text is None:
                say(f"skipped {label(self.solutions[name])}: its request failed")
            else:
                self.examine(self.solutions[name], documents_of(self.solutions[name]), text)
        self.book.save()

    def ask(self, client: Client, limit: int) -> None:
        waiting = self.waiting()
        for solution in waiting[:limit]:
            if documents := documents_of(solution):
                messages = batch.messages(self.system, solution_prompt(solution, documents))
                try:
                    self.examine(solution, documents, client.chat(messages, purpose="distill").text)
                except Refused as error:
                    say(f"skipped {label(solution)}: the provider refused it: {error}")
                self.book.save()
        if len(waiting) > limit:
            say(f"{len(waiting) - limit} more solutions are waiting; run again, or raise --limit.")

    def examine(self, solution: Solution, documents: Sequence[Document], text: str) -> None:
        try:
            cases, reasons = self.examiner.cases(solution, documents, json_in(text))
        except Rejected as reason:
            say(f"skipped {label(solution)}: {reason}")
            return
        self.book.replace(solution.id, cases)
        if not cases:
            self.asked.add(solution.id)
        self.rejected.update(reasons)
        self.kept += len(cases)
        self.answered += 1

    def report(self) -> None:
        solutions = counted(self.answered, "solution")
        print(f"Cases: {self.kept} kept from {solutions}, {self.rejected.total()} rejected")
        for reason, count in self.rejected.most_common():
            print(f"{count:>7}  {reason}")
