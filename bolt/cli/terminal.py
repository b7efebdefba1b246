"""Printing text that someone else wrote."""

import sys


def printable(text: object) -> str:
    """On one line, with escapes in place of whatever a terminal would act on or hide."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))


def report(message: object) -> None:
    """One line on standard error."""
    print(f"bolt: {printable(message)}", file=sys.stderr)
