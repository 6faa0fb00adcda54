"""The `fumarole` process. It sets what a library must leave alone."""

import os

from fumarole.collector import pace_own_process


def main() -> None:
    pace_own_process()
    # NumPy's idle threads would spin for a tenth of a second on each further core. With this they sleep at once.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    from fumarole import cli

    cli.main(prog_name="fumarole")


if __name__ == "__main__":
    main()
