"""Run a pipeline on the folds, judge it, and keep its result."""
