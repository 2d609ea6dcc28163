"""Render the page. It is written inside the run's budget, so it loads no plotting or data library."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from prism.report.content import page_content
from prism.report.scales import beside, figure
from prism.run.folder import OUTPUTS, REPORT, SCRIPT
from prism.run.record import read_record
from skills_kb.files import write_text

PYTHON_TOKEN = re.compile(
    r"(?P<comment>#.*)"
    r'|(?P<string>"""[\s\S]*?"""|"(?:\\.|[^"\\\n])*"' + r"|'(?:\\.|[^'\\\n])*')"
    rf"|(?P<keyword>\b(?:{'|'.join(keyword.kwlist)})\b)"
)


def write_report(folder: Path) -> None:
    script = folder / SCRIPT
    page = render(
        read_record(folder),
        script.read_text(encoding="utf-8") if script.is_file() else "",
        [name for name in OUTPUTS if name != REPORT and (folder / name).is_file()],
    )
    write_text(folder / REPORT, page)


def render(record: dict[str, Any], script: str, files: list[str]) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
    environment.filters |= {
        "figure": figure,
        "beside": beside,
        "signed": lambda value: "–" if value is None else "+" * (value > 0) + figure(value, 2),
        "count": "{:,}".format,
        "percent": percent,
        "tokens": tokens,
    }
    environment.tests["web_address"] = lambda text: bool(re.fullmatch(r"https?://\S+", text))
    return environment.get_template("page.html").render(**page_content(record), script=script, files=files)


def percent(share: float | None) -> str:
    """Never rounds to none or all what is neither."""
    if share is None:
        return "–"
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def tokens(source: str) -> Iterator[tuple[str | None, str]]:
    """Python source in pieces, each with the style that colours it."""
    end = 0
    for match in PYTHON_TOKEN.finditer(source):
        yield None, source[end : match.start()]
        yield match.lastgroup, match[0]
        end = match.end()
    yield None, source[end:]
