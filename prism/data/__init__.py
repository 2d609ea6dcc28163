"""Read and profile the user's tables."""
