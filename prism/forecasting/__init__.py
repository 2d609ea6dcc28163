"""What forecasting adds to a run: its timeline, future keys, backtests, blend and intervals."""
