import contextlib
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from prism.sandbox.codec import MAGIC, PREFIX, CodecError, decode, encode
from prism.sandbox.connection import read_reply

LIMIT = 1 << 20
plain = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.integers(), inner),
    max_leaves=10,
)


def packed(value):
    return b"".join(encode(value))


def round_trip(value):
    return decode(io.BytesIO(packed(value)))


def forged(header, body=b""):
    text = json.dumps(header).encode()
    return io.BytesIO(PREFIX.pack(MAGIC, len(text)) + text + body)


def table():
    return pd.DataFrame(
        {
            "float": [1.5, np.nan, -np.inf],
            "int": [2**62, 0, -1],
            "bool": [True, False, True],
            "date": np.array(["2700-01-01", "NaT", "1999-12-31"], dtype="datetime64[s]"),
            "zoned": pd.date_range("2020-01-01", periods=3, tz="Europe/Paris"),
            'te"xt': pd.Series(["007", np.nan, "名"], dtype=object),
            "blank": pd.Series([np.nan] * 3, dtype=object),
            "mixed": pd.Series([1, True, "1"], dtype=object),
            "category": pd.Categorical([3, None, 1]),
        }
    )


@given(plain)
def test_plain_values_survive(value):
    assert repr(round_trip(value)) == repr(value)


@given(
    arrays.arrays(
        arrays.floating_dtypes()
        | arrays.integer_dtypes()
        | arrays.datetime64_dtypes()
        | arrays.boolean_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0),
    )
)
def test_arrays_survive_in_any_layout(array):
    for view in (array, array.T, array[::2] if array.ndim else array):
        back = round_trip(view)
        np.testing.assert_array_equal(back, view, strict=True)
        assert back.flags.writeable


@given(st.lists(st.text("a\0é") | st.just("\ud800") | st.just(np.nan)))
def test_strings_survive(cells):
    column = pd.Series(cells, dtype=object)
    pd.testing.assert_series_equal(round_trip(column), column)


@pytest.mark.parametrize(
    "shape",
    [
        lambda frame: frame,
        lambda frame: frame.iloc[[2, 0]],
        lambda frame: frame.iloc[:0],
        lambda frame: frame.set_index("date"),
        lambda frame: frame[["int", "int"]],
        lambda frame: frame[["float"] * 150 + list(frame) + ["float"] * 150].iloc[[2, 2, 0]],
        lambda frame: frame[["float"] * 300],
    ],
)
def test_frames_keep_their_types_and_index(shape):
    frame = shape(table())
    pd.testing.assert_frame_equal(round_trip(frame), frame, check_names=False)


def test_pandas_own_types_arrive_as_plain_ones():
    frame = pd.DataFrame({"text": pd.array(["a", None], dtype="string"), "count": pd.array([1, None])})
    expected = pd.DataFrame({"text": pd.Series(["a", np.nan], dtype=object), "count": [1, np.nan]})
    pd.testing.assert_frame_equal(round_trip(frame), expected)
    assert round_trip(frame[[]]).shape == (2, 0)


def test_arrays_are_sent_without_a_copy():
    array = np.zeros((100, 3))
    for view in (array, array.T):
        assert np.shares_memory(np.asarray(encode(view)[1]), array)


@pytest.mark.parametrize(
    "header",
    [
        ["array", [1], "|O", "C"],
        ["array", [-1], "<f8", "C"],
        ["array", [2**40], "<f8", "C"],
        ["array", [2], "<f8", "C"],
        ["bytes", -1],
        ["frame", ["list", []], ["range", 0, 2**40, 1], []],
        ["frame", ["list", ["a"]], ["range", 0, 1000, 1], [["array", [], "<f8", "C"]]],
        ["strings", ["array", [1], "<i4", "C"], []],
        ["pickle", "cos\nsystem\n"],
        {"a": 1},
        [],
    ],
)
def test_a_forged_message_is_refused(header):
    with pytest.raises(CodecError):
        decode(forged(header, b"\1" * 8), LIMIT)


WHOLE = packed({"status": "ok", "value": table()})


@settings(max_examples=200)
@given(st.integers(0, len(WHOLE) - 1), st.sampled_from(b'0189-[],"\xff'))
def test_damage_raises_nothing_but_a_codec_error(position, byte):
    with pytest.raises(CodecError):
        read_reply(io.BytesIO(WHOLE[:position]), LIMIT)
    with contextlib.suppress(CodecError):
        read_reply(io.BytesIO(WHOLE[:position] + bytes([byte]) + WHOLE[position + 1 :]), LIMIT)


@pytest.mark.parametrize(
    "reply", [1, {"status": "cancelled"}, {"status": np.ones(2)}, {"status": "error", "error": b"x"}]
)
def test_a_reply_of_the_wrong_form_is_refused(reply):
    with pytest.raises(CodecError):
        read_reply(io.BytesIO(packed(reply)), LIMIT)
