"""The agent's graph. This is wiring only; its state holds names and block text, never frames or clients."""

from __future__ import annotations

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langsmith import tracing_context

if TYPE_CHECKING:
    from prism.agent.nodes import Agent


class State(TypedDict, total=False):
    """`turns` holds each round's target, author and stage; the last is the round under way."""

    turns: list[list[Any]]
    searching: bool
    retrievals: list[dict[str, Any]]
    proposals: list[dict[str, Any]]


def build_graph(agent: Agent, checkpointer: Any) -> Any:
    graph = StateGraph(State)
    for node in (agent.pick_stage, agent.retrieve, agent.write, agent.trial, agent.finish):
        graph.add_node(node.__name__, node)
    graph.add_edge(START, "pick_stage")
    graph.add_conditional_edges(
        "pick_stage", lambda state: state["searching"], {True: "retrieve", False: "finish"}
    )
    graph.add_edge("retrieve", "write")
    graph.add_edge("write", "trial")
    graph.add_edge("trial", "pick_stage")
    graph.add_edge("finish", END)
    return graph.compile(checkpointer=checkpointer)


def run_graph(agent: Agent, checkpoints: Path) -> None:
    config: Any = {"configurable": {"thread_id": "run"}, "recursion_limit": 1_000_000}
    # A user's LangSmith settings must not send their column names and code anywhere.
    with (
        closing(sqlite3.connect(checkpoints, check_same_thread=False)) as store,
        tracing_context(enabled=False),
    ):
        graph = build_graph(agent, SqliteSaver(store))
        saved = graph.get_state(config).values
        agent.search.retrievals = saved.get("retrievals", [])
        graph.invoke(None if saved else {"turns": [], "retrievals": []}, config, durability="sync")
