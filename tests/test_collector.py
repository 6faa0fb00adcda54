import subprocess
import sys


def printed(script):
    command = [sys.executable, "-c", f"import gc, fumarole; {script}"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()


def test_importing_leaves_the_collector_as_it_was():
    script = "before = gc.get_freeze_count(); fumarole.schedule; print(gc.isenabled(), gc.get_freeze_count() - before)"
    assert printed(script) == ["True", "0"]


def test_importing_thaws_nothing_that_the_program_froze():
    script = "kept = []; gc.freeze(); fumarole.schedule; print(any(one is kept for one in gc.get_objects()))"
    assert printed(script) == ["False"]
