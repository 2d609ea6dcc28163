"""Combine the scored trials into what is delivered."""
