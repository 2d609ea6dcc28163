import pytest
from hypothesis import given
from hypothesis import strategies as st

from prism.export.literals import literal
from prism.trials.pipeline import Block, Pipeline, as_function, source_fault

plain_data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


@given(plain_data)
def test_a_users_text_stays_data_in_the_script(value):
    assert eval(literal(value, 0), {"__builtins__": {"float": float}}) == value


def test_wrapping_a_block_keeps_its_multi_line_strings():
    namespace = {}
    exec(as_function("block", 'TEXT = """a\n  b"""\n\ndef build(ctx):\n    return TEXT\n'), namespace)
    assert namespace["block"]()({}) == "a\n  b"


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("def build(ctx:", "not valid"),
        ("x = 1", "does not define build"),
        ("import prism\ndef build(ctx): pass", "imports PRISM"),
        ("from numpy import *\ndef build(ctx): pass", "not valid"),
    ],
)
def test_text_that_cannot_be_a_block_is_told_why(source, fault):
    assert fault in source_fault(source)


def test_features_stack_in_stage_order_and_a_model_replaces_the_model():
    pipeline = Pipeline()
    for stage, name in [("model", "a"), ("features", "b"), ("clean", "c"), ("features", "d"), ("model", "e")]:
        pipeline = pipeline.with_block(Block(stage, name, name))
    assert [block.name for block in pipeline.blocks] == ["c", "b", "d", "e"]
