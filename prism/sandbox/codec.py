"""Move data between processes without pickle: a JSON header, then the raw bytes of each array.

This file also runs inside sandboxes, perhaps on Python 3.10 with pandas 1.5. It imports numpy and pandas
only for values that need them. Tuples arrive as lists, numpy scalars as Python's, and a missing value
in a column of strings as NaN.
"""

from __future__ import annotations

import json
import math
import re
import struct
import sys
from typing import Any

PREFIX = struct.Struct("<4sQ")
MAGIC = b"PRS1"
# Parsed JSON takes up to about this many times its own size.
HEADER_GROWTH = 20
# With more columns of floats than this, they travel as one array.
WIDE = 200
PLAIN_DTYPE = re.compile(r"[<>|]([biufc]\d{1,2}|[Mm]8\[\w{1,2}\])")


class CodecError(ValueError):
    """The bytes are not a message."""


class Truncated(CodecError):
    """The stream ended inside a message."""


def encode(value: Any) -> list[Any]:
    """The buffers to write, in order. Contiguous arrays and bytes are not copied."""
    encoder = Encoder()
    header = json.dumps(encoder.node(value), separators=(",", ":")).encode()
    return [PREFIX.pack(MAGIC, len(header)) + header, *encoder.buffers]


def decode(stream: Any, limit: int = sys.maxsize) -> Any:
    """Read one message of at most `limit` bytes from a buffered binary stream. It may be hostile."""
    decoder = Decoder(stream, limit)
    try:
        magic, size = PREFIX.unpack(decoder.read_bytes(PREFIX.size))
        if magic != MAGIC:
            raise CodecError("not a message of this format")
        decoder.spend(size * (HEADER_GROWTH - 1))
        return decoder.value(json.loads(decoder.read_bytes(size)))
    except (CodecError, OSError, ImportError, MemoryError):
        raise
    except Exception as error:
        raise CodecError(f"malformed message ({type(error).__name__})") from error


class Encoder:
    """Builds the header: a JSON scalar stands for itself, and anything else is `[kind, *arguments]`."""

    def __init__(self) -> None:
        self.buffers: list[Any] = []

    def node(self, value: Any) -> Any:
        if value is None or isinstance(value, (str, bool, int, float)):
            return value
        if isinstance(value, (list, tuple)):
            return ["list", [self.node(item) for item in value]]
        if isinstance(value, dict):
            return ["dict", [[self.node(key), self.node(item)] for key, item in value.items()]]
        if isinstance(value, (bytes, bytearray, memoryview)):
            self.buffers.append(memoryview(value).cast("B"))
            return ["bytes", len(self.buffers[-1])]
        np, pd = sys.modules.get("numpy"), sys.modules.get("pandas")
        if np and isinstance(value, (np.bool_, np.integer, np.floating)):
            return value.item()
        if np and isinstance(value, np.ndarray):
            return self.array(value)
        if pd and (value is pd.NA or value is pd.NaT):
            return math.nan
        if pd and isinstance(value, pd.DataFrame):
            return self.frame(value)
        if pd and isinstance(value, pd.Series):
            return ["series", self.node(value.name), self.index(value.index), self.column(value)]
        raise TypeError(f"a value of type {type(value).__name__} cannot cross the sandbox's boundary")

    def frame(self, frame: Any) -> Any:
        names, floats = self.node(frame.columns.tolist()), frame.dtypes.to_numpy() == "float64"
        if floats.sum() > max(WIDE, len(frame) / 10):
            parts = self.array(floats), self.array(frame.iloc[:, floats].to_numpy())
            return ["wide", names, *parts, self.frame(frame.iloc[:, ~floats])]
        return ["frame", names, self.index(frame.index), [self.column(column) for _, column in frame.items()]]

    def array(self, array: Any) -> Any:
        import numpy as np

        if array.dtype.kind in "OU":
            return ["objects", array.shape, [self.node(item) for item in array.ravel().tolist()]]
        if not PLAIN_DTYPE.fullmatch(array.dtype.str):
            raise TypeError(f"an array of type {array.dtype} cannot cross the sandbox's boundary")
        by_column = array.ndim > 1 and array.flags.f_contiguous
        flat = np.ascontiguousarray(array.T if by_column else array).reshape(-1)
        self.buffers.append(flat.view("u1").data)
        return ["array", array.shape, array.dtype.str, "F" if by_column else "C"]

    def index(self, index: Any) -> Any:
        import pandas as pd

        if isinstance(index, pd.RangeIndex):
            return ["range", index.start, index.stop, index.step]
        return self.column(index.to_series())

    def column(self, column: Any) -> Any:
        import numpy as np
        import pandas as pd

        dtype = column.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            codes = self.array(column.cat.codes.to_numpy())
            return ["categories", codes, self.index(dtype.categories), bool(dtype.ordered)]
        if isinstance(dtype, pd.DatetimeTZDtype):
            return ["zoned", self.array(column.dt.tz_convert(None).to_numpy()), str(dtype.tz)]
        if isinstance(dtype, np.dtype) and dtype.kind != "O":
            return self.array(column.to_numpy())
        if dtype.kind in "biuf":
            return self.array(column.to_numpy(dtype="float64", na_value=np.nan))
        values = column.to_numpy(dtype=object, na_value=np.nan) if dtype != "O" else column.to_numpy()
        if pd.api.types.infer_dtype(values, skipna=True) != "string":
            return self.array(values)
        codes, distinct = pd.factorize(values)
        present = codes >= 0
        if (distinct[codes[present]] != values[present]).any():
            # pandas hashes strings as C strings, so it merges those that differ only after a NUL.
            return self.array(np.where(present, values, np.nan))
        return ["strings", self.array(codes.astype("int32")), distinct.tolist()]


class Decoder:
    """Walks the header in the order that it was built, reading each buffer straight into its place."""

    def __init__(self, stream: Any, limit: int) -> None:
        self.stream = stream
        self.left = limit

    def value(self, node: Any) -> Any:
        if isinstance(node, dict):
            raise CodecError("malformed message (a bare object)")
        return getattr(self, f"read_{node[0]}")(*node[1:]) if isinstance(node, list) else node

    def spend(self, size: int) -> None:
        if type(size) is not int or not 0 <= size <= self.left:
            raise CodecError("the message is larger than allowed")
        self.left -= size

    def read_bytes(self, size: int) -> bytes:
        self.spend(size)
        data = self.stream.read(size)
        if len(data) != size:
            raise Truncated("the message is cut short")
        return data

    def read_list(self, items: list[Any]) -> list[Any]:
        return [self.value(item) for item in items]

    def read_dict(self, pairs: list[Any]) -> dict[Any, Any]:
        return {self.value(key): self.value(item) for key, item in pairs}

    def read_array(self, shape: list[int], dtype: str, order: Any) -> Any:
        import numpy as np

        if not PLAIN_DTYPE.fullmatch(dtype) or not all(type(side) is int and side >= 0 for side in shape):
            raise CodecError("malformed message (not a plain array)")
        size = math.prod(shape) * np.dtype(dtype).itemsize
        self.spend(size)
        raw = np.empty(size, dtype="u1")
        if size and self.stream.readinto(raw.data) != size:
            raise Truncated("the message is cut short")
        return raw.view(dtype).reshape(shape, order=order)

    def read_objects(self, shape: list[int], items: list[Any]) -> Any:
        import numpy as np

        return np.fromiter(map(self.value, items), dtype=object, count=len(items)).reshape(shape)

    def read_strings(self, codes: Any, distinct: list[str]) -> Any:
        import numpy as np

        return np.array([*map(str, distinct), np.nan], dtype=object)[self.value(codes)]

    def read_categories(self, codes: Any, categories: Any, ordered: bool) -> Any:
        import pandas as pd

        return pd.Categorical.from_codes(self.value(codes), self.labels(categories), ordered)

    def read_zoned(self, instants: Any, zone: str) -> Any:
        import pandas as pd

        if zone.startswith("dateutil/"):  # that spelling opens any path
            raise CodecError("malformed message (not a time zone)")
        return pd.DatetimeIndex(self.value(instants)).tz_localize("UTC").tz_convert(zone).array

    def labels(self, node: Any) -> Any:
        import pandas as pd

        if node[0] == "range":
            index = pd.RangeIndex(*node[1:])
            self.spend(8 * len(index))  # costs nothing to send, but memory to use
            return index
        values = self.value(node)
        return pd.Index(values, dtype=values.dtype)

    def column(self, node: Any, rows: int) -> Any:
        values = self.value(node)
        if values.shape != (rows,):  # pandas would broadcast a scalar to any length
            raise CodecError("malformed message (a column of the wrong length)")
        return values

    def read_series(self, name: Any, index: Any, column: Any) -> Any:
        import pandas as pd

        name, index = self.value(name), self.labels(index)
        values = self.column(column, len(index))
        return pd.Series(values, index=index, name=name, dtype=values.dtype, copy=False)

    def read_frame(self, names: Any, index: Any, columns: list[Any]) -> Any:
        import pandas as pd

        names, index = self.value(names), self.labels(index)
        rows = pd.RangeIndex(len(index))
        data = {}
        for position, column in enumerate(columns):
            values = self.column(column, len(rows))
            # Left to itself, pandas 3 would turn an array of objects into its own string type.
            keep = values.dtype == object
            data[position] = pd.Series(values, index=rows, dtype=object, copy=False) if keep else values
        frame = pd.DataFrame(data, index=rows, copy=False)
        frame.index, frame.columns = index, pd.Index(names)
        return frame

    def read_wide(self, *nodes: Any) -> Any:
        import numpy as np
        import pandas as pd

        names, floats, numbers, others = map(self.value, nodes)
        index, others.columns = others.index, np.flatnonzero(~floats)
        block = pd.DataFrame(numbers, pd.RangeIndex(len(index)), np.flatnonzero(floats), copy=False)
        frame = pd.concat([block, others.reset_index(drop=True)], axis=1).sort_index(axis=1)
        frame.index, frame.columns = index, pd.Index(names)
        return frame
