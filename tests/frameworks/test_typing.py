"""What a user's type checker makes of the installed package."""

import subprocess
import sys
from pathlib import Path


def test_a_users_own_types_pass_through_and_mistakes_are_refused(tmp_path):
    app = tmp_path / "app.py"
    app.write_text(Path(__file__).with_name("typed_app.py").read_text())
    command = [sys.executable, "-m", "mypy", "--strict", app]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
