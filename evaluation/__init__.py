"""Benchmark suites, scoring, solvers and comparison."""

from evaluation.attempt import Attempt

__all__ = ["Attempt"]
