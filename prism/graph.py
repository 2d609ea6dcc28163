"""The agent's graph. This is wiring only; its state holds names and block text, never frames or clients."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypedDict

from langgraph.graph import END, START, StateGraph

if TYPE_CHECKING:
    from prism.agent import Agent


class State(TypedDict, total=False):
    """`turns` holds each round's target, author and stage; the last is the round under way."""

    turns: list[list[Any]]
    searching: bool
    retrievals: list[dict[str, Any]]
    proposals: list[dict[str, Any]]


def build_graph(agent: Agent, checkpointer: Any) -> Any:
    graph = StateGraph(State)
    for node in (
        agent.profile,
        agent.floor,
        agent.pick_stage,
        agent.retrieve,
        agent.write,
        agent.trial,
        agent.finish,
    ):
        graph.add_node(node.__name__, node)
    graph.add_edge(START, "profile")
    graph.add_edge("profile", "floor")
    graph.add_edge("floor", "pick_stage")
    graph.add_conditional_edges(
        "pick_stage", lambda state: state["searching"], {True: "retrieve", False: "finish"}
    )
    graph.add_edge("retrieve", "write")
    graph.add_edge("write", "trial")
    graph.add_edge("trial", "pick_stage")
    graph.add_edge("finish", END)
    return graph.compile(checkpointer=checkpointer)
