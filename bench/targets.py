"""What a row must reach. `judge(figures)` gives a verdict, or None if a contender did not run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    """`value` is the `metric` of one contender, over that of another if there is one."""

    metric: str
    of: str
    over: str | None
    value: float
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

    def judge(self, figures):
        if not all(label(each) in figures for each in [self.of, *self.over]):
            return None
        others = {label(each): figures[label(each)][self.metric] for each in self.over}
        best = (max if self.metric == "rate" else min)(others, key=others.get)
        value = figures[label(self.of)][self.metric] / others[best]
        ratio = self.metric, label(self.of), best, value
        if self.at_least is not None:
            return Verdict(*ratio, f"≥ {self.at_least}", value >= self.at_least)
        if self.at_most is not None:
            return Verdict(*ratio, f"≤ {self.at_most}", value <= self.at_most)
        return Verdict(*ratio)


@dataclass(frozen=True)
class Limit:
    """A bound on one figure of one contender."""

    of: object
    metric: str
    under: float

    def judge(self, figures):
        if label(self.of) not in figures:
            return None
        value = figures[label(self.of)][self.metric]
        return Verdict(self.metric, label(self.of), None, value, f"< {self.under}", value < self.under)


def label(contender):
    return f"{contender.system} ({contender.variant})" if contender.variant else contender.system
