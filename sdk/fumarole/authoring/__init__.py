"""Tools for people who write plugins: a new pack, what is installed, where time goes, and the hook reference."""
