"""The conformance check for skills: `check.py` is the parent's side, and the rest runs in the sandbox."""
