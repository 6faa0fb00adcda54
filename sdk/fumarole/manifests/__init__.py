"""Kubernetes objects to the model, with what the API server, admission and controllers would add."""
