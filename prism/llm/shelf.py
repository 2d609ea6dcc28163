"""Agentic retrieval: the model searches and reads skills, by tool calls or by lines of text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from prism.llm.reply import Message, Reply, ToolCall
from prism.llm.templates import fence
from skills_kb.errors import SkillError
from skills_kb.retrieval import Retriever, Situation
from skills_kb.skill import STAGES, Skill

TURNS = 3
CALLS_A_TURN = 6
RESULTS = 5
SEARCH = re.compile(rf"^\W*SEARCH(?: +({'|'.join(STAGES)}) *:|:| ) *(\S.*?)`* *$", re.MULTILINE)
READ = re.compile(r"^\W*READ:? +`?([\w-]+)", re.MULTILINE)


def tool(function: str, description: str, **properties: dict[str, Any]) -> dict[str, Any]:
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {
        "type": "function",
        "function": {"name": function, "description": description, "parameters": parameters},
    }


TOOLS = (
    tool(
        "search_skills",
        "Search the library of data-science techniques by meaning. Returns names and descriptions.",
        query={"type": "string", "description": "The problem or the technique, in a few plain words."},
        stage={"type": "string", "enum": [*STAGES, "any"]},
    ),
    tool(
        "read_skill",
        "Read one skill: when it helps, its pitfalls, and its code if it has any.",
        name={"type": "string"},
    ),
)


def summary(skill: Skill) -> str:
    return f"- {skill.name} ({skill.stage}{'' if skill.executable else ', no code'}): {skill.description}"


def full_text(skill: Skill) -> str:
    advice = [
        f"{heading}: {text}" for heading in ("When it helps", "Pitfalls") if (text := skill.section(heading))
    ]
    if code := skill.code:
        advice.append(fence(f"# forecaster: true\n{code}" if skill.forecaster else code))
    else:
        # Without code the prose is all there is, under whatever headings its writer chose.
        advice = [skill.body.partition("\n## Sources")[0].strip()]
    return "\n".join([f"### Skill {skill.name} (stage {skill.stage})", skill.description, *advice])


class Shelf:
    """One conversation's skills. `opened` and `listed` go in its prompt; `read` names those seen whole."""

    turns = TURNS

    def __init__(
        self, retriever: Retriever, situation: Situation, opened: Sequence[Skill], listed: Sequence[Skill]
    ) -> None:
        self.retriever = retriever
        self.situation = situation
        self.opened = [full_text(skill) for skill in opened]
        self.listed = [summary(skill) for skill in listed]
        self.read = [skill.name for skill in opened]

    def answer(self, reply: Reply, last: bool) -> list[Message]:
        """The results of the reply's look-ups; none if it made none."""
        calls = reply.tool_calls or written_calls(reply.text)
        # The embedder starts once for all the turn's queries.
        queries = [query_of(call) for call in calls[:CALLS_A_TURN] if call.name == "search_skills"]
        self.retriever.index.start(filter(None, queries))
        results = [
            self.look_up(call) if number < CALLS_A_TURN else "Too many look-ups at once."
            for number, call in enumerate(calls)
        ]
        if results and last:
            results[-1] += "\n\nThat was the last look-up. Write your answer now."
        if reply.tool_calls:
            return [call.answer(result) for call, result in zip(calls, results, strict=True)]
        return [{"role": "user", "content": "\n\n".join(results)}] if results else []

    def look_up(self, call: ToolCall) -> str:
        arguments = call.arguments or {}
        try:
            if call.name == "search_skills":
                return self.search(query_of(call), arguments.get("stage"))
            if call.name == "read_skill":
                return self.open(str(arguments.get("name", "")))
        except SkillError as error:
            return f"Error: {error}"
        return "Error: the tools are search_skills and read_skill."

    def search(self, query: str, stage: Any) -> str:
        hits = self.retriever.search(query, stage if stage in STAGES else None, limit=None)
        lines = [summary(hit.skill) for hit in hits if self.situation.fits(hit.skill)][:RESULTS]
        return "\n".join(
            [f"Results for {query!r}:", *(lines or ["None. Try other words, or another stage."])]
        )

    def open(self, name: str) -> str:
        if name not in self.retriever.library:
            return f"Error: there is no skill named {name!r}. Search for one."
        if name in self.read:
            return f"The skill {name} is shown above."
        self.read.append(name)
        return full_text(self.retriever.library.get(name))


def query_of(call: ToolCall) -> str:
    return " ".join(str((call.arguments or {}).get("query", "")).split())[:300].strip()


def written_calls(text: str) -> tuple[ToolCall, ...]:
    """Always accepted, since some servers drop the tools from a request without saying so."""
    if "def build" in text:
        return ()
    searches = [
        ToolCall("", "search_skills", {"stage": stage, "query": q}) for stage, q in SEARCH.findall(text)
    ]
    return (*searches, *(ToolCall("", "read_skill", {"name": name}) for name in READ.findall(text)))
