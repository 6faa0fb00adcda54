from fumarole.cli import main

main(prog_name="fumarole")
