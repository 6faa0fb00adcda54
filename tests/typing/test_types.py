import shutil
import subprocess
import sys
from pathlib import Path


def test_an_authors_mypy_sees_full_types_and_catches_the_planted_errors(tmp_path, cache):
    """Away from the project, so that mypy finds Fumarole as an installed package or not at all."""
    shutil.copy(Path(__file__).with_name("author.py"), tmp_path)
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--config-file=",
        f"--cache-dir={cache.mkdir('mypy')}",
        "author.py",
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
