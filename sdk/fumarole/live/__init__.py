"""Scheduling a real cluster, and dumping one. Only `commands` can be imported without the `live` extra."""
