"""Runs one row. A contender that fails is noted and left out, and the others go on."""

import contextlib
import math
import statistics
from dataclasses import asdict

from bench.targets import label


def run_row(row, contenders):
    """The contenders take turns, so that a noisy spell of the machine falls on them alike."""
    stacks, measures, samples, failures = {}, {}, {}, {}

    @contextlib.contextmanager
    def failure_noted(name):
        try:
            yield
        except Exception as error:
            failures[name] = f"{type(error).__name__}: {error}"
            measures.pop(name, None)
            stacks[name].close()  # Its processes may still be busy.

    with contextlib.ExitStack() as stack:
        for contender in contenders:
            name = label(contender)
            stacks[name] = stack.enter_context(contextlib.ExitStack())
            with failure_noted(name):
                measures[name] = contender.start(stacks[name], row)
        for _ in range(row.rounds):
            for name, measure in list(measures.items()):
                with failure_noted(name):
                    samples.setdefault(name, []).append(measure(row.seconds))
    medians = {name: medians_of(samples[name]) for name in measures}
    verdicts = [asdict(verdict) for target in row.targets if (verdict := target.judge(medians, failures))]
    return {
        "title": row.title,
        "rounds": samples,
        "medians": medians,
        "failures": failures,
        "targets": verdicts,
    }


def medians_of(samples):
    """A latency that a round lacks, because the system fell behind, counts as endless."""
    metrics = dict.fromkeys(metric for sample in samples for metric in sample)
    medians = {name: statistics.median(sample.get(name, math.inf) for sample in samples) for name in metrics}
    return {name: value for name, value in medians.items() if value < math.inf}
