import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from prism.validation.folds import make_folds
from prism.validation.sizing import size_search


@given(st.integers(0, 10_000), st.integers(2, 200), st.booleans(), st.booleans())
def test_each_repeat_validates_every_row_once_and_keeps_groups_whole(seed, rows, stratify, grouped):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rows) if stratify else rng.normal(size=rows)
    groups = np.r_[0, 1, rng.integers(12, size=rows - 2)] if grouped else np.arange(rows)
    folds = make_folds(
        y, stratify=stratify, groups=groups if grouped else None, splits=5, repeats=2, seed=seed
    )
    assert (np.bincount(np.concatenate([fold.valid for fold in folds])) == 2).all()
    for train, valid in folds:
        assert len(train) and len(valid) and len(train) + len(valid) == rows
        assert not set(groups[train]) & set(groups[valid])


def test_a_rare_class_reaches_every_fold():
    y = np.r_[np.zeros(95, dtype=int), np.ones(5, dtype=int)]
    folds = make_folds(y, stratify=True, groups=None, splits=5, repeats=1, seed=3)
    assert [y[fold.valid].sum() for fold in folds] == [1] * 5


@given(st.integers(2, 5_000_000), st.integers(1, 2000), st.sampled_from([0, 2, 30]), st.floats(1, 3600))
def test_any_table_gets_a_search_that_can_run(rows, columns, classes, seconds):
    sizing = size_search(rows, columns, classes, seconds, 2)
    assert min(rows, 500) <= sizing.rows <= rows
    assert sizing.folds >= 1
    assert 0 < sizing.effort <= 1
