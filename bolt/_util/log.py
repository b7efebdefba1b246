"""The `bolt` logger."""

import logging
import traceback


def _indent_traceback(record: logging.LogRecord) -> bool:
    # An exception's text may quote a peer. Indented, none of its lines can pass for a record.
    if record.exc_info:
        text = "".join(traceback.format_exception(*record.exc_info))
        record.exc_text = "\n".join(f"  | {printable(line)}" for line in text.splitlines())
    return True


def printable(text: str) -> str:
    """`text` with line breaks and other control characters escaped."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


log = logging.getLogger("bolt")
log.addFilter(_indent_traceback)
