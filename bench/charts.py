"""Draws the results as SVG files. Their greys and colours suit a light page and a dark one."""

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullLocator

from bench.report import number

INK = "#7d8590"
COLOURS = {
    "bolt": "#e8590c",
    "java": "#3b82f6",
    "thriftpy2": "#2da44e",
    "grpcio": "#a371f7",
    "pycapnp": "#1ba8b5",
    "anthunder": "#bf8700",
    "floor": INK,
}
STYLE = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"], INK),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 10,
    "svg.fonttype": "none",
    "svg.hashsalt": "bolt",  # The same results give the same file.
}
PANELS = {
    "P1-page": "A page of 20 objects",
    "P2": "One object",
    "P10-16": "One object, 16 threads",
}


def system_of(label):
    return label.partition(" ")[0]


def throughput(rows):
    figure = Figure(figsize=(9, 1.9), layout="constrained")
    figure.suptitle("Calls a second (more is better)")
    for axes, (name, title) in zip(figure.subplots(1, len(PANELS)), PANELS.items(), strict=True):
        rates = sorted((each["rate"], system_of(label)) for label, each in rows[name]["medians"].items())
        best = {system: rate for rate, system in rates}
        systems = sorted(best, key=best.get)
        bars = axes.barh(systems, [best[each] for each in systems], color=[COLOURS[each] for each in systems])
        axes.bar_label(bars, fmt=number, padding=3)
        axes.set(title=title, xticks=[], xlim=(0, max(best.values()) * 1.4))
        axes.spines["bottom"].set_visible(False)
        axes.tick_params(length=0)
    return figure


def latency(rows):
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    figure.suptitle("Latency at a fixed rate (less is better; a line ends where its system falls behind)")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (percentile, title) in zip(
        panels, {"p50": "Median", "p99": "99th percentile"}.items(), strict=True
    ):
        for label, figures in rows["latency"]["medians"].items():
            points = {int(key.split()[-1]): x for key, x in figures.items() if key.startswith(percentile)}
            system = system_of(label)
            style = {"color": COLOURS[system], "linestyle": "--" if system == "floor" else "-", "marker": "."}
            axes.loglog(list(points), list(points.values()), label=system, **style)
        axes.set(title=title, xlabel="Offered calls a second")
        axes.grid(color=INK, alpha=0.25)
        axes.xaxis.set(major_formatter=EngFormatter(sep=""), minor_locator=NullLocator())
        axes.yaxis.set(major_formatter=EngFormatter("s"), minor_locator=NullLocator())
    figure.legend(handles=panels[0].lines, loc="outside right center", frameon=False)
    return figure


def draw(folder, rows):
    for chart, needed in [(throughput, PANELS.keys()), (latency, {"latency"})]:
        if missing := needed - rows.keys():
            print(f"The {chart.__name__} chart is not drawn: it needs {', '.join(sorted(missing))}.")
            continue
        with matplotlib.rc_context(STYLE):
            path = folder / f"{chart.__name__}.svg"
            chart(rows).savefig(path, transparent=True, metadata={"Date": None, "Creator": None})
