"""Recipes: a prescribed pipeline as a typed file, read from prose and carried out with no search."""
