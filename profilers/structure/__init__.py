"""How the rows to predict differ from the training rows: they may come later, or from new groups."""
