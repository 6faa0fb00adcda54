"""Runs a cycle: actions ask the tiers, the tiers ask plugins, and statements change the cluster."""
