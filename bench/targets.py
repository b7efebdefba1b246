"""What a row must reach.

`judge(figures, failures)` gives a verdict, or None if a contender was not run. A target that a failure leaves
without its figures is missed.
"""

from dataclasses import dataclass

RATES = {"rate", "rate_for_client_cpu"}  # In all other metrics, less is better.


@dataclass(frozen=True)
class Verdict:
    """`value` is the `metric` of one contender, over that of another if there is one. A failure has none."""

    metric: str
    of: str
    over: str | None
    value: float | None
    target: str | None = None
    met: bool | None = None


@dataclass(frozen=True)
class Ratio:
    """A contender's figure over the best such figure among others. With no bound it is only reported."""

    of: object
    over: list
    metric: str = "rate"
    at_least: float | None = None
    at_most: float | None = None

    def judge(self, figures, failures):
        ours, others = label(self.of), [label(each) for each in self.over]
        if not all(name in figures or name in failures for name in [ours, *others]):
            return None
        finished = {name: figures[name][self.metric] for name in others if name in figures}
        best = (max if self.metric in RATES else min)(finished, key=finished.get, default=others[0])
        value = figures[ours][self.metric] / finished[best] if ours in figures and finished else None
        ratio = self.metric, ours, best, value
        if self.at_least is not None:
            return Verdict(*ratio, f"≥ {self.at_least}", value is not None and value >= self.at_least)
        if self.at_most is not None:
            return Verdict(*ratio, f"≤ {self.at_most}", value is not None and value <= self.at_most)
        return Verdict(*ratio)


@dataclass(frozen=True)
class Limit:
    """A bound on one figure of one contender."""

    of: object
    metric: str
    under: float
    over = ()

    def judge(self, figures, failures):
        ours = label(self.of)
        if ours not in figures and ours not in failures:
            return None
        value = figures[ours][self.metric] if ours in figures else None
        return Verdict(
            self.metric, ours, None, value, f"< {self.under}", value is not None and value < self.under
        )


def label(contender):
    return f"{contender.system} ({contender.variant})" if contender.variant else contender.system
