"""What type checkers see of proxies and methods."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

USAGE = Path(__file__).with_name("typed_usage.py")


@pytest.mark.parametrize(
    "checker",
    [["mypy", "--follow-imports=silent"], ["pyright", "--pythonpath", sys.executable]],
    ids=["mypy", "pyright"],
)
def test_types_are_inferred_and_wrong_arguments_rejected(checker, monkeypatch):
    monkeypatch.setenv("PYRIGHT_PYTHON_IGNORE_WARNINGS", "1")  # Or it looks for a newer release.
    run = subprocess.run(
        [sys.executable, "-m", *checker, USAGE], cwd=USAGE.parents[2], capture_output=True, text=True
    )
    rejected = {int(line) for line in re.findall(r"typed_usage\.py:(\d+):.*error:", run.stdout)}
    marked = {n for n, line in enumerate(USAGE.read_text().splitlines(), 1) if line.endswith("# rejected")}
    assert rejected == marked, run.stdout + run.stderr
