"""Blocks and pipelines as text. Nothing here runs a block."""

from __future__ import annotations

import ast
import hashlib
import io
import json
import tokenize
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from skills_kb.syntax import parsed

STAGES = ("related", "rows", "clean", "features", "target", "model", "postprocess")
SINGLE_STAGES = ("target", "model")


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Traits:
    """What a block declares about itself; docs/skills.md explains each. `cost` is None if it states none."""

    cost: float | None = None
    cost_growth: float = 1.0
    max_rows: int | None = None
    threaded: bool = False
    one_series: bool = False
    baseline: tuple[str, ...] = ()
    pretrained: tuple[str, ...] = ()
    bundle: str = ""
    bagged: bool = False
    class_growth: float = 1.0


@dataclass(frozen=True)
class Block:
    """Source text for one stage of a pipeline, which defines `build(ctx)`; see docs/blocks.md.

    `author` names who wrote the text, and `skills` the skills that it came from or drew on.
    """

    stage: str
    name: str
    source: str
    params: dict[str, Any] = field(default_factory=dict)
    author: str = "skill"
    skills: tuple[str, ...] = ()
    traits: Traits = field(default=Traits(), compare=False)

    @property
    def forecaster(self) -> bool:
        """Whether it keeps its history and predicts all future rows together. Blocks read this trait too, so
        it is among the parameters."""
        return bool(self.params.get("forecaster"))

    @property
    def length(self) -> float:
        """How many times longer than by default its parameters make it train."""
        length = self.params.get("length")
        return float(length) if isinstance(length, int | float) and length > 0 else 1.0

    @cached_property
    def key(self) -> str:
        return digest(self.stage, self.source, self.params)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Block:
        traits = {**data.get("traits", {})}
        traits |= {key: tuple(traits.get(key, ())) for key in ("baseline", "pretrained")}
        return cls(**{**data, "skills": tuple(data["skills"]), "traits": Traits(**traits)})


@dataclass(frozen=True)
class Pipeline:
    """Blocks in the order in which they run."""

    blocks: tuple[Block, ...] = ()

    @cached_property
    def key(self) -> str:
        return digest([block.key for block in self.blocks])

    @property
    def model(self) -> Block:
        return self.at("model")[0]

    @property
    def pretrained(self) -> list[str]:
        return [name for block in self.blocks for name in block.traits.pretrained]

    def at(self, *stages: str) -> tuple[Block, ...]:
        return tuple(block for block in self.blocks if block.stage in stages)

    def with_block(self, new: Block) -> Pipeline:
        """Add a block, in place of one with its name or, in a one-block stage, of that stage's block."""
        blocks = list(self.blocks)
        for position, old in enumerate(blocks):
            if old.stage == new.stage and (old.name == new.name or new.stage in SINGLE_STAGES):
                blocks[position] = new
                return Pipeline(tuple(blocks))
        return Pipeline(tuple(sorted([*blocks, new], key=lambda block: STAGES.index(block.stage))))

    def without(self, old: Block) -> Pipeline:
        return Pipeline(tuple(block for block in self.blocks if block != old))


def source_fault(source: str) -> str | None:
    """Why this text cannot be a block, or None."""
    try:
        tree = parsed(source)
        compile(as_function("block", source), "block.py", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, tokenize.TokenError) as error:
        return f"it is not valid as a block: {error}"
    if not any(isinstance(node, ast.FunctionDef) and node.name == "build" for node in tree.body):
        return "it does not define build(ctx)"
    for node in ast.walk(tree):
        if isinstance(node, ast.Global):
            return "it uses a global statement"
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module or ""] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
            if any(name.split(".")[0] in ("prism", "profilers", "skills_kb", "evaluation") for name in names):
                return "it imports PRISM, which the exported script must run without"
    return None


def as_function(name: str, source: str) -> str:
    """A block's text as a function that returns its `build`, so that blocks' names cannot collide."""
    source = source.replace("\r\n", "\n").replace("\r", "\n").rstrip() + "\n"
    docstrings = {
        node.value.lineno
        for node in ast.walk(parsed(source))
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    }
    # Indenting the later lines of a multi-line string would change its value.
    verbatim: set[int] = set()
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.start[0] not in docstrings:
            verbatim.update(range(token.start[0] + 1, token.end[0] + 1))
    lines = [
        line if number in verbatim or not line else f"    {line}"
        for number, line in enumerate(source.split("\n"), start=1)
    ]
    return "\n".join([f"def {name}():", *lines, "    return build\n"])
