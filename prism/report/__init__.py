"""`report.html`: one self-contained page, made from `run.json` and `pipeline.py` alone."""

from prism.report.render import write_report

__all__ = ["write_report"]
