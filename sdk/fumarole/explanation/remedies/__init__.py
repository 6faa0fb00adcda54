"""Looks for small changes that would let a waiting job run, and confirms each by playing the changed scenario."""
