import subprocess
import sys
import textwrap

import pytest
from driving import ENVIRONMENT, Quinkit


@pytest.fixture
def program(tmp_path):
    return Quinkit(tmp_path)


@pytest.fixture
def script(tmp_path):
    """Runs some Python in a process of its own, or on several ranks, and gives what it printed."""

    def run(code, ranks=None, **environment):
        (tmp_path / "script.py").write_text(textwrap.dedent(code))
        launcher = ["mpirun", "--bind-to", "none", "-np", str(ranks)] if ranks else []
        command = [*launcher, sys.executable, "-W", "error::ResourceWarning", "script.py"]
        done = subprocess.run(
            command, cwd=tmp_path, env={**ENVIRONMENT, **environment}, capture_output=True, text=True, timeout=200
        )
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    return run
