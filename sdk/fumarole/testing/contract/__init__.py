"""Checks the promises that the engine takes on trust from a plugin."""
