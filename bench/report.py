"""Results as text: for the terminal, and as Markdown for the docs."""

import re
import textwrap

START, END = "<!-- figures -->", "<!-- /figures -->"
# A metric's name, its unit, and how many of those make one of the results' own.
METRICS = {
    "rate": ("", "/s", 1),
    "time": ("time", " µs", 1e6),
    "p50": ("p50", " µs", 1e6),
    "p99": ("p99", " µs", 1e6),
    "client_cpu": ("client CPU", " µs", 1e6),
    "server_cpu": ("server CPU", " µs", 1e6),
    "rate_for_client_cpu": ("calls a second of client CPU", "", 1),
    "import": ("import", " ms", 1e3),
    "first_call": ("first call", " ms", 1e3),
    "idle_connection_kib": ("an idle connection", " KiB", 1),
    "server_mib": ("the server", " MiB", 1),
    "client_growth_mib": ("the client's growth", " MiB", 1),
    "server_growth_mib": ("the server's growth", " MiB", 1),
}
OUTCOMES = {True: "met", False: "**missed**", None: ""}


def number(value):
    """To three digits, which is more than a rerun will repeat."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 100 else f"{rounded:g}"


def figure(metric, value):
    _, unit, scale = METRICS[metric.partition(" at ")[0]]
    return number(value * scale) + unit


def cells(verdict, medians):
    metric, of, over = verdict["metric"], verdict["of"], verdict["over"]
    name = METRICS[metric][0]

    def measured(contender):
        return figure(metric, medians[contender][metric]) if contender in medians else "failed"

    return [
        f"{of}: {name}" if name else of,
        measured(of),
        over or "",
        measured(over) if over else "",
        number(verdict["value"]) if over and verdict["value"] is not None else "",
        f"{verdict['target'] or ''} {OUTCOMES[verdict['met']]}".strip(),
    ]


def describe(machine):
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    return f"{machine['hardware']}. {versions}."


def print_row(result):
    medians = result["medians"]
    width = max(map(len, medians), default=0)
    for name, figures in medians.items():
        shown = {metric: x for metric, x in figures.items() if metric != "rate_for_client_cpu"}  # Derived.
        print(f"  {name:{width}}", *(f" {metric} {figure(metric, x):>10}" for metric, x in shown.items()))
    for name, error in result["failures"].items():
        print(f"  {name} FAILED\n{textwrap.indent(error, ' ' * 6)}")
    for verdict in result["targets"]:
        of, value, over, _, ratio, outcome = cells(verdict, medians)
        print(
            f"  {outcome.replace('*', ''):>14}  {of}",
            f"/ {over} = {ratio or 'failed'}" if over else f"= {value}",
        )


def table(rows):
    lines = ["| Row | Measured | | Against | | Ratio | Target |", "|---|---|--:|---|--:|--:|---|"]
    for name, result in rows.items():
        heading = f"**{name}** {result['title']}"
        for verdict in result["targets"]:
            lines.append(f"| {' | '.join([heading, *cells(verdict, result['medians'])])} |")
            heading = ""
    return "\n".join(lines)


def markdown(rows):
    parts = list(dict.fromkeys(describe(result["machine"]) for result in rows.values()))
    for heading in dict.fromkeys(result["group"] for result in rows.values() if result["targets"]):
        group = {name: result for name, result in rows.items() if result["group"] == heading}
        outcomes = [verdict["met"] for result in group.values() for verdict in result["targets"]]
        met, missed = outcomes.count(True), outcomes.count(False)
        parts += [f"### {heading}", f"Met: {met} of {met + missed}.", table(group)]
    return "\n\n".join(parts)


def split_at_figures(path):
    """The text of a file up to its figures, and from their end on."""
    if not (match := re.fullmatch(f"(.*?{START}).*?({END}.*)", path.read_text("utf-8"), re.DOTALL)):
        raise ValueError(f"{path} needs a line {START} and, below it, a line {END}")
    return match.groups()


def rewrite_figures(path, rows):
    before, after = split_at_figures(path)
    path.write_text(f"{before}\n{markdown(rows)}\n{after}", "utf-8")
