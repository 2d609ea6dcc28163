"""Turn the chosen blocks into `pipeline.py`."""
