"""The cluster as plain values. Nothing here reads or writes anything."""
