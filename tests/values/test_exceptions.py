import pickle
from dataclasses import dataclass

import pytest

from bolt import java
from bolt.hessian import dumps


@java.named("bank.Overdrawn")
class Overdrawn(ValueError):
    def __init__(self, account_id, missing):
        super().__init__(f"{account_id} lacks {missing}")
        self.account_id, self.missing = account_id, missing


@java.named("bank.Frozen")
@dataclass(frozen=True)
class Frozen(Exception):
    reason_code: java.Int
    message: str


def raised_from_a_secret(error):
    try:
        raise error from KeyError("secret")
    except Exception:
        return error


def test_a_python_exception_travels_with_its_text_alone(travel):
    error = raised_from_a_secret(ValueError("bad input"))
    arrived = travel(error)
    assert str(arrived) == "java.lang.RuntimeException: ValueError: bad input"
    assert (arrived.cause, arrived.frames) == (None, ())
    assert b"secret" not in dumps(error)


def test_a_throwable_travels_whole_and_pickles(travel):
    frames = [java.StackFrame("a.B", "run", None, -2)]
    error = java.Throwable(
        "a.Outer", None, java.Throwable("a.Inner", "why"), frames=frames, fields={"code": 1}
    )
    for arrived in (travel(error), pickle.loads(pickle.dumps(travel(error)))):
        assert (arrived.class_name, arrived.message, arrived.fields) == ("a.Outer", None, {"code": 1})
        assert arrived.__notes__ == ["    at a.B.run(Unknown Source)"]
        assert str(arrived.__cause__) == "a.Inner: why"


def test_a_frame_cannot_forge_a_line(travel):
    arrived = travel(java.Throwable("a.B", "", frames=[java.StackFrame("a\nERROR", "run")]))
    assert "\n" not in arrived.__notes__[0]


@pytest.mark.parametrize("annotation", [object, Exception, Overdrawn])
def test_a_declared_exception_arrives_as_its_class(travel, annotation):
    error = raised_from_a_secret(Overdrawn("A-1", 5))
    arrived = travel(error, annotation)
    assert (type(arrived), str(arrived), vars(arrived)) == (Overdrawn, "A-1 lacks 5", vars(error))
    assert arrived.__cause__ is None
    assert b"accountId" in dumps(error)


def test_a_dataclass_exception(travel):
    assert travel(Frozen(7, "court order")) == Frozen(7, "court order")
    from_java = java.Throwable("bank.Frozen", "by the bank", KeyError(), fields={"reasonCode": 1})
    assert travel(from_java) == Frozen(1, "by the bank")


def test_a_subclass_travels_as_its_declared_base(travel):
    class Badly(Overdrawn):
        pass

    assert type(travel(Badly("A-1", 5))) is Overdrawn


def test_an_exception_that_cannot_be_printed_still_travels(travel):
    class Mute(Exception):
        def __str__(self):
            raise RuntimeError

    assert travel(Mute()).message == "Mute: <str() failed>"
