"""The `fumarole` process. It sets what a library must leave alone."""

from fumarole.collector import pace_own_process


def main() -> None:
    pace_own_process()
    from fumarole import cli

    cli.main(prog_name="fumarole")


if __name__ == "__main__":
    main()
