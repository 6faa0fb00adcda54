"""Finds plugins and actions, and refuses faulty ones before the first cycle."""
