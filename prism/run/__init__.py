"""What all parts of a run share: its settings, budget, folder and messages."""
