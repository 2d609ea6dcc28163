"""Profile a table whose rows are ordered in time."""
