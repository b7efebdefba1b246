"""`python -m fuzz [TARGET] [libFuzzer's flags] [INPUT ...]`. With no target, runs all side by side."""

import hashlib
import importlib
import logging
import subprocess
import sys
from pathlib import Path

import atheris

from fuzz import TARGETS

WORK = Path("build/fuzz")
FLAGS = [
    "-max_total_time=900",
    "-max_len=8192",
    "-timeout=10",
    "-malloc_limit_mb=4",
    "-rss_limit_mb=2048",
    "-detect_leaks=0",
    "-print_final_stats=1",
    "-print_funcs=0",
]
# The parts of the readers that are written in Python. The compiler has instrumented the rest.
PYTHON_READERS = {
    "frames": [],
    "headers": [],
    "hessian": ["bolt.hessian", "bolt.java"],
    "envelopes": ["bolt._core.failures", "bolt.serializers", "bolt._sofarpc"],
}


def instrumenting(packages):
    # atheris includes only whole top-level packages, so the rest of bolt is excluded by name.
    modules = (".".join(path.with_suffix("").parts) for path in Path("bolt").rglob("*.py"))
    others = [each.removesuffix(".__init__") for each in modules if not each.startswith(tuple(packages))]
    return atheris.instrument_imports(include=["bolt"], exclude=others, enable_loader_override=False)


def fuzz(name, arguments):
    target = importlib.import_module(f"fuzz.{name}")
    logging.disable()
    corpus = WORK / name / "corpus"
    if not corpus.exists():
        corpus.mkdir(parents=True)
        for seed in target.seeds():
            (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    inputs = [str(corpus)] if all(each.startswith("-") for each in arguments) else []
    atheris.Setup([name, *FLAGS, f"-artifact_prefix={WORK / name}/", *arguments, *inputs], target.check)
    atheris.Fuzz()


def fuzz_all(flags):
    WORK.mkdir(parents=True, exist_ok=True)
    runs = {}
    for name in TARGETS:
        with (WORK / f"{name}.log").open("w") as log:
            runs[name] = subprocess.Popen(
                [sys.executable, "-m", "fuzz", name, *flags], stderr=log, stdout=log
            )
    for name, run in runs.items():
        print(f"{name}: {'FAILED' if run.wait() else 'no fault'}; see {WORK / name}.log")
    return any(run.returncode for run in runs.values())


if __name__ == "__main__":
    match sys.argv[1:]:
        case [name, *arguments] if name in TARGETS:
            with instrumenting(PYTHON_READERS[name]):
                fuzz(name, arguments)
        case flags if all(each.startswith("-") for each in flags):
            sys.exit(fuzz_all(flags))
        case _:
            sys.exit(f"{__doc__} The targets are {', '.join(TARGETS)}.")
