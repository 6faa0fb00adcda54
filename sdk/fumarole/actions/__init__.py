"""Volcano's five actions, written on the API that any pack's action gets."""
