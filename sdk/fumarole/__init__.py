"""The Volcano batch scheduler's plugin framework as a Python SDK."""
