"""Read a table from a file, whatever its format, and write one."""

from prism.runtime.reading.cells import from_frame
from prism.runtime.reading.files import read_header, read_table
from prism.runtime.reading.writing import write_table

__all__ = ["from_frame", "read_header", "read_table", "write_table"]
