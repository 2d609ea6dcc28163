"""The loop, as a LangGraph graph. This is wiring only; `nodes` does the work.

load → profile → baseline → [schedule → retrieve → write → trial ⇄ repair] → ensemble → export → report
"""

from __future__ import annotations

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any
from uuid import uuid4

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langsmith import tracing_context

from prism.agent.nodes import CLOSING, LOOP, OPENING, Nodes
from prism.agent.state import State, resumed


def build_graph(nodes: Nodes) -> StateGraph[State]:
    graph = StateGraph(State)
    for name in (*OPENING, *LOOP, *CLOSING):
        graph.add_node(name, getattr(nodes, name))
    for step, following in (*pairwise((START, *OPENING)), *pairwise((*CLOSING, END))):
        graph.add_edge(step, following)
    # A resumed run first finishes the trials that were under way.
    graph.add_conditional_edges("baseline", lambda state: "trial" if state["pending"] else "schedule")
    graph.add_conditional_edges(
        "schedule", lambda state: "retrieve" if state["turn"] else "trial" if state["pending"] else "ensemble"
    )
    graph.add_edge("retrieve", "write")
    graph.add_conditional_edges("write", lambda state: "trial" if state["turn"] else "schedule")
    graph.add_conditional_edges("trial", lambda state: "repair" if state["failed"] else "schedule")
    graph.add_edge("repair", "trial")
    return graph


def run_graph(nodes: Nodes, checkpoints: Path) -> None:
    """Go on from the opening nodes, which have run, with the state that an earlier process saved."""
    # A user's LangSmith settings must not send their column names and code anywhere.
    with opened(checkpoints) as saver, tracing_context(enabled=False):
        saved = list(saver.list(None, limit=1))
        state = resumed(saved[0].checkpoint["channel_values"] if saved else {}, nodes.library)
        # Each process has a thread of its own, so that the stopped one's next node is not triggered.
        config: Any = {"configurable": {"thread_id": str(uuid4())}, "recursion_limit": 1_000_000}
        graph = build_graph(nodes).compile(checkpointer=saver)
        graph.update_state(config, state, as_node=OPENING[-1])
        graph.invoke(None, config, durability="sync")


@contextmanager
def opened(path: Path) -> Iterator[SqliteSaver]:
    try:
        with closing(sqlite3.connect(path, check_same_thread=False)) as store:
            yield SqliteSaver(store)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_FULL or "disk I/O" in str(error):
            raise OSError(errno.ENOSPC, "No space left on device", str(path)) from error
        raise
