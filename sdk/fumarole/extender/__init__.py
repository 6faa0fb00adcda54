"""Serves plugins to an unmodified Volcano, through the protocol of its `extender` plugin."""
