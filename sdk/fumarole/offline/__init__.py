"""Schedules a cluster that is described in files."""
