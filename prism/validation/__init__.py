"""What is predicted and how it is scored: the task, its folds and its metric."""
