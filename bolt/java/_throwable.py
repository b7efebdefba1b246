"""Java's exceptions."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

_FRAMES_SHOWN = 100
_LONGEST_NAME_SHOWN = 200


class StackFrame(NamedTuple):
    """One line of a Java stack trace."""

    class_name: str
    method: str
    file: str | None = None
    line: int = -1

    def __str__(self) -> str:
        class_name, method, file = (
            repr(name[:_LONGEST_NAME_SHOWN])[1:-1]
            for name in (self.class_name, self.method, self.file or "Unknown Source")
        )
        return f"{class_name}.{method}({file}{f':{self.line}' if self.line >= 0 else ''})"


StackFrame.__module__ = "bolt.java"


class Throwable(Exception):
    """A Java exception of a class that the program did not declare. It encodes back as the same class.

    Attributes:
        class_name: The Java class.
        message: What `getMessage()` gives.
        frames: Java's stack trace, which a Python traceback shows below the message.
        fields: The class's own fields, by their Java names.
        suppressed: What `getSuppressed()` gives.
    """

    __module__ = "bolt.java"

    def __init__(
        self,
        class_name: str,
        message: str | None = None,
        cause: BaseException | None = None,
        *,
        frames: Iterable[StackFrame] = (),
        fields: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(class_name, message)
        self.class_name = class_name
        self.message = message
        self.frames = tuple(frames)
        self.fields = dict(fields or ())
        self.suppressed: tuple[BaseException, ...] = ()
        if cause is not None:
            self.__cause__ = cause
        show_frames(self, self.frames)

    @property
    def cause(self) -> BaseException | None:
        return self.__cause__

    def __str__(self) -> str:
        return self.class_name if self.message is None else f"{self.class_name}: {self.message}"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args, {**vars(self), "__cause__": self.__cause__}


def show_frames(error: BaseException, frames: Sequence[StackFrame]) -> None:
    """Makes Java's frames part of the error's Python traceback."""
    lines = [f"    at {frame}" for frame in frames[:_FRAMES_SHOWN]]
    if len(frames) > _FRAMES_SHOWN:
        lines.append(f"    ... {len(frames) - _FRAMES_SHOWN} more")
    if lines:
        vars(error)["__notes__"] = ["\n".join(lines)]  # A frozen dataclass refuses add_note().
