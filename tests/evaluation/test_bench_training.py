import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation import reward
from evaluation.training import RULES, conversations, sample


def kept(kind, scores, rule):
    """The positions of the tries kept. A later try is a faster one."""
    tries = [{"type": kind, "score": score, "seconds": 100 - at, "at": at} for at, score in enumerate(scores)]
    return [row["at"] for row in sample(tries, rule)]


@pytest.mark.parametrize(
    ("kind", "scores", "by_rule"),
    [
        ("class-IF", [1, 0, 1, 1], {"FV": [3], "AV": [3, 2, 0], "BV": [3], "DV": [3, 2]}),
        ("reg-IF", [1, 1], {"FV": [1], "AV": [1, 0], "BV": [], "DV": []}),
        ("class-MM", [0.95, 0.8, 0.79], {"FV": [0], "AV": [0, 1], "BV": [], "DV": []}),
        ("reg-MM", [1, 0.7, 0.9, 0, 0], {"FV": [0], "AV": [0, 2, 1], "BV": [0], "DV": [0, 2]}),
        ("time-CF", [1, 0.3, 0], {"FV": [0], "AV": [0, 1], "BV": [0], "DV": [0]}),
        ("time-XF", [0.5, 0], {"FV": [], "AV": [], "BV": [], "DV": []}),
    ],
)
def test_the_four_rules(kind, scores, by_rule):
    assert {rule: kept(kind, scores, rule) for rule in RULES} == by_rule


@given(st.lists(st.sampled_from([0, 0.5, 0.8, 1]), min_size=1, max_size=8), st.sampled_from(RULES))
def test_every_rule_keeps_only_valid_tries(scores, rule):
    assert all(scores[at] >= 0.7 for at in kept("reg-MM", scores, rule))


def test_the_reward_is_a_tenth_for_a_file_plus_its_score(lines, tmp_path):
    truth = lines / "databases/a/verify/ground_truth.csv"
    pd.read_csv(truth).assign(y=1000).to_csv(wrong := tmp_path / "wrong.csv", index=False)
    task = {"data": lines, "task": "a"}
    assert reward(None, **task, variant="mm") == reward(tmp_path / "none.csv", **task, variant="mm") == 0
    assert reward(wrong, **task, variant="mm") == pytest.approx(0.1)
    assert reward(truth, **task, variant="mm") == pytest.approx(1.1)
    # Following instructions means matching their output, which the true labels do not.
    assert reward(truth, **task, variant="if") == pytest.approx(0.1)
    with pytest.raises(ValueError, match="no task 'a' with the variant 'cf'"):
        reward(truth, **task, variant="cf")


def test_a_log_becomes_whole_chats_without_failed_or_cut_off_calls(tmp_path):
    def exchange(*texts, finish="stop"):
        *sent, reply = ({"role": ("user", "assistant")[at % 2], "content": t} for at, t in enumerate(texts))
        return {"purpose": "step", "messages": sent, "reply": reply, "tools": [], "finish": finish}

    log = [
        exchange(*"ab"),
        exchange(*"xy"),
        exchange(*"abcd"),
        exchange(*"pq", finish="length"),
        {"error": "500"},
    ]
    (tmp_path / "llm.jsonl").write_text("".join(json.dumps(line) + "\n" for line in log))
    chats = conversations(tmp_path / "llm.jsonl")
    assert ["".join(message["content"] for message in chat["messages"]) for chat in chats] == ["xy", "abcd"]
