"""Builds the last release from the repository's history, and runs programs on it."""

import fcntl
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

COMMIT = "de7c385"  # 0.2.0
ROOT = Path(__file__).parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bolt-tests"
FOLDER = CACHE / f"{COMMIT}-{sys.implementation.cache_tag}"


def is_available():
    command = ["git", "cat-file", "-e", COMMIT]
    return bool(shutil.which("git")) and not subprocess.run(command, cwd=ROOT, capture_output=True).returncode


def build():
    """It takes a minute or two, once for a machine."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    with open(FOLDER / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (FOLDER / "built").exists():
            archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
            subprocess.run(["tar", "-x"], input=archive, cwd=FOLDER, check=True)
            command = [sys.executable, "setup.py", "--quiet", "build_ext", "--inplace"]
            subprocess.run(command, cwd=FOLDER, env=_environment(), check=True, stdout=subprocess.DEVNULL)
            (FOLDER / "built").touch()


@contextmanager
def running(program, *arguments):
    """A process that runs the text `program`, with pipes to its stdin and stdout."""
    check = f"import bolt; assert bolt.__file__.startswith({str(FOLDER)!r})\n"
    command = [sys.executable, "-u", "-c", check + program, *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=FOLDER, env=_environment(), **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def _environment():
    """Without the settings with which `make sanitize` points Python at its own build."""
    return {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "LD_PRELOAD"))
    }
