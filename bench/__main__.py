"""Runs rows of the benchmark, and prints each contender's medians and each target's verdict."""

import argparse
import contextlib
import json
import os
import platform
import statistics
import subprocess
import sys
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from bench.rows import ROWS
from bench.targets import label
from tests.peers.jvm import missing_tools

SYSTEMS = sorted({contender.system for row in ROWS.values() for contender in row.contenders})
COLUMNS = {
    "rate": ("calls/s", 1, ",.0f"),
    "time": ("time µs", 1e6, ",.2f"),
    "p50": ("p50 µs", 1e6, ",.0f"),
    "p99": ("p99 µs", 1e6, ",.0f"),
    "client_cpu": ("client CPU µs", 1e6, ",.2f"),
    "server_cpu": ("server CPU µs", 1e6, ",.2f"),
}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    names = [*ROWS, "micro"]
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {' '.join(names)} (default: all)")
    parser.add_argument("--rounds", type=int, default=5, help="rounds to take the median of (default: 5)")
    parser.add_argument("--seconds", type=float, default=0.7, help="the length of a round (default: 0.7)")
    parser.add_argument(
        "--only", action="append", choices=SYSTEMS, help="run only this system; may be repeated"
    )
    parser.add_argument(
        "--json", type=Path, metavar="FILE", help="also write every round's figures to a file"
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.rows if name not in names]:
        parser.error(f"no row is named {unknown[0]}; choose from {' '.join(names)}")
    if arguments.rounds < 1 or arguments.seconds <= 0:
        parser.error("--rounds and --seconds must be positive")
    arguments.rows = arguments.rows or names
    return arguments


def run_row(row, systems, rounds, seconds):
    """The contenders take turns, so that a noisy spell of the machine falls on them alike."""
    with contextlib.ExitStack() as stack:
        measures = {label(each): each.start(stack, row) for each in row.contenders if each.system in systems}
        samples = {name: [] for name in measures}
        for _ in range(row.rounds or rounds):
            for name, measure in measures.items():
                samples[name].append(measure(seconds))
    medians = {
        name: {metric: statistics.median(sample[metric] for sample in taken) for metric in taken[0]}
        for name, taken in samples.items()
    }
    verdicts = [asdict(verdict) for target in row.targets if (verdict := target.judge(medians))]
    return {"title": row.title, "rounds": samples, "medians": medians, "targets": verdicts}


def print_row(result):
    medians = result["medians"]
    if metrics := [metric for metric in COLUMNS if any(metric in figures for figures in medians.values())]:
        print(" " * 30, *(f"{COLUMNS[metric][0]:>14}" for metric in metrics))
        for name, figures in medians.items():
            cells = (format(figures[metric] * COLUMNS[metric][1], COLUMNS[metric][2]) for metric in metrics)
            print(f"  {name:28}", *(f"{cell:>14}" for cell in cells))
    for verdict in result["targets"]:
        print(
            "  {:7}{what} = {value:.2f} (target: {target})".format(
                "met" if verdict["met"] else "MISSED", **verdict
            )
        )


def main():
    arguments = parse_arguments()
    systems = set(arguments.only or SYSTEMS)
    if "java" in systems and (missing := missing_tools()):
        print(f"Java and the targets that need it are left out: PATH has no {' or '.join(missing)}.")
        systems.remove("java")
    machine = {
        "platform": platform.platform(),
        "cores": os.cpu_count(),
        "python": platform.python_version(),
        **{name: version(name) for name in ["bolt-rpc", "uvloop", "grpcio", "thriftpy2", "msgspec"]},
    }
    print(", ".join(f"{name} {value}" for name, value in machine.items()))
    results = {}
    for name in filter(ROWS.__contains__, arguments.rows):
        print(f"\n{name}  {ROWS[name].title}", flush=True)
        results[name] = run_row(ROWS[name], systems, arguments.rounds, arguments.seconds)
        print_row(results[name])
        if arguments.json:
            arguments.json.write_text(json.dumps({"machine": machine, "rows": results}, indent=2))
    if "micro" in arguments.rows:
        print(flush=True)
        options = ["-q", "--benchmark-max-time=0.2", "--benchmark-columns=median,iqr,ops"]
        sys.exit(
            subprocess.call([sys.executable, "-m", "pytest", Path(__file__).with_name("micro"), *options])
        )


if __name__ == "__main__":
    main()
