"""Imports the user's code."""

import importlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from types import ModuleType


def load_module(name: str) -> ModuleType:
    """By its dotted name, seen from the working directory, or by its file."""
    folder, file = Path.cwd(), None
    if name.endswith(".py"):
        file = Path(name).resolve(strict=True)
        folder, name = file.parent, file.stem
    if str(folder) not in sys.path[:1]:
        sys.path.insert(0, str(folder))
    with users_code(f"cannot import {name}"):
        module = importlib.import_module(name)
    if file and Path(getattr(module, "__file__", None) or "").resolve() != file:
        raise ValueError(f"cannot import {file}: another module is called {name}, so rename it")
    return module


def load_attribute(name: str) -> object:
    module_name, _, path = name.rpartition(":")
    if not (module_name and path):
        raise ValueError(f"write MODULE:ATTRIBUTE, as in shop:server, not {name!r}")
    module = load_module(module_name)
    with users_code(f"cannot load {name}"):
        return attrgetter(path)(module)


@contextmanager
def users_code(failure: str) -> Iterator[None]:
    """Turns whatever it raises into one line, which names the user's last line that ran."""
    try:
        yield
    except Exception as error:
        ours = (str(Path(__file__).parents[1]) + "/", importlib.__file__, "<")
        frames = [
            each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(ours)
        ]
        place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        raise ValueError(f"{failure}: {type(error).__name__}: {error}{place}") from error
