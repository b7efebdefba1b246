import importlib.util
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.peers import jvm

ROOT = Path(__file__).parents[2]


def peer_classes(*packages):
    """The content of each class file in these packages of the Java peer, by its path."""
    classes = jvm.TARGET / "classes"
    files = (file for package in packages for file in (classes / package).glob("*.class"))
    return {file.relative_to(classes).as_posix(): file.read_bytes() for file in files}


def write_jar(path, entries):
    with zipfile.ZipFile(path, "w") as jar:
        for name, content in entries.items():
            jar.writestr(name, content)
    return str(path)


def published_jar(artifact):
    """One of the libraries that the Java peer runs on."""
    libraries = (jvm.TARGET / "classpath").read_text().split(":")
    return next(path for path in libraries if Path(path).parents[1].name == artifact)


def imported(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def run_tool(tool, *arguments):
    command = [sys.executable, "-m", tool, *map(str, arguments)]
    finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr


def assert_passes_ruff(*paths):
    for settings in (["--isolated"], ["--config", ROOT / "pyproject.toml"]):
        run_tool("ruff", "check", "--no-cache", *settings, *paths)
        run_tool("ruff", "format", "--no-cache", "--check", *settings, *paths)
