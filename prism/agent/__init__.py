"""The graph of a run, and the study that its nodes work on."""
