"""The jobs that arrive: read from a file in one of three formats, or generated."""
