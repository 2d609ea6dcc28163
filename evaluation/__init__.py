"""Benchmark suites, scoring, solvers and comparison."""

from evaluation.attempt import Attempt
from evaluation.training import reward

__all__ = ["Attempt", "reward"]
