import shutil

import numpy as np
import pandas as pd
import pytest

from skills_kb import Library, catalogue, helpers
from skills_kb.helpers import inlined
from skills_kb.storage import HELPERS
from tests.kb.parts import write_skill

CTX = {"units": None, "clock": {}, "seed": 0, "group": "shop", "n_classes": 3, "numeric": ["a", "b"]}


def defined(block):
    names = {}
    exec(inlined(block), names)
    return names


def test_a_helper_comes_with_what_it_uses_and_nothing_else():
    names = defined(
        '"""Mine."""\nfrom skill_helpers.screening import (\n    strongest,\n)\nUSED = strongest\n'
    )
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    assert list(names["USED"](X, X[["b"]].to_numpy(), CTX, 1).index) == ["b"]
    assert "some_rows" in names and "target_columns" not in names


def test_a_helper_is_copied_verbatim_and_once():
    code = inlined("from skill_helpers.boosting import boost\nfrom skill_helpers.splits import inner_folds\n")
    definition = (HELPERS / "splits.py").read_text().split("\n\n\n")[2]
    assert definition.startswith("def inner_folds") and code.count(definition) == 1


@pytest.mark.parametrize("block", ["x = 1  # skill_helpers", "from skill_helpers.splits import ("])
def test_a_block_that_imports_no_helper_is_left_as_it_is(block):
    assert inlined(block) == block


@pytest.mark.parametrize(
    ("block", "fault"),
    [
        ("from skill_helpers.splits import folds", "which has only places, inner_folds, holdout"),
        ("from skill_helpers.folds import inner_folds", "skill_helpers.splits"),
        ("from skill_helpers.splits import holdout as split", "line 1 of its block must be"),
        ("import skill_helpers.splits", "line 1 of its block must be"),
        ("def build(ctx):\n    from skill_helpers.splits import holdout", "line 2 of its block must be"),
        ("from skill_helpers.screening import strongest\nsome_rows = 5", "defines some_rows"),
    ],
)
def test_a_wrong_use_of_a_helper_is_explained(home, block, fault):
    write_skill(home, "mine", block=block)
    (found,) = Library.load().faults
    assert fault in found.reason


def test_editing_a_helper_changes_the_digests_of_its_users_alone(home, tmp_path, monkeypatch):
    copy = shutil.copytree(HELPERS, tmp_path / HELPERS.name)
    for module in (helpers, catalogue):
        monkeypatch.setattr(module, "HELPERS", copy)
    for name in ("holdout", "inner_folds"):
        write_skill(home, name.replace("_", "-"), block=f"from skill_helpers.splits import {name}\n")
    before = Library.load(builtin=False).skills
    (copy / "splits.py").write_text((copy / "splits.py").read_text().replace("def holdout(", "def holdout( "))
    after = Library.load(builtin=False).skills
    assert [old.digest == new.digest for old, new in zip(before, after, strict=True)] == [False, True]


def test_splits_keep_groups_together_and_every_class_learnable():
    names = defined("from skill_helpers.splits import holdout, inner_folds")
    X, y = pd.DataFrame({"shop": np.arange(60) // 6}), np.r_[np.arange(59) % 2, 2]
    folds = names["inner_folds"]({**CTX, "units": X["shop"].to_numpy()}, X, 5)
    assert np.all(sum(held for _, held in folds) == 1)
    assert not any(set(X["shop"][kept]) & set(X["shop"][held]) for kept, held in folds)
    splits = [*names["inner_folds"](CTX, X.index, 5, y), names["holdout"](CTX, X, 0.99, y)]
    assert all(set(y[kept]) == {0, 1, 2} and not (kept & held).any() for kept, held in splits)
    assert names["holdout"](CTX, X, 7)[1].sum() == 7
