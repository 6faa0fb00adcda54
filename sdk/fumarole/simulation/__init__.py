"""Plays a workload over time, with the plugins and actions that every other command runs."""
