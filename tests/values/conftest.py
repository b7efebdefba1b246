from functools import partial

import pytest

from bolt import hessian, serializers
from bolt.java._declarations import classes_by_name
from tests.values.mirror import Mirror


@pytest.fixture(params=[3, 4])
def dialect(request):
    return request.param


@pytest.fixture
def travel(dialect):
    """Encodes a value by one annotation, and decodes it by the same or another."""

    def travel(value, annotation=object, arrives_as=None):
        return hessian.loads(hessian.dumps(value, annotation, dialect), arrives_as or annotation, dialect)

    return travel


@pytest.fixture(params=["hessian 3", "hessian 4", "json"])
def codec(request):
    """Makes codecs of each serializer that honours annotations."""
    name, _, dialect = request.param.partition(" ")

    return partial(serializers.codec_for, serializers.serializer_id(name), dialect=int(dialect or 3))


@pytest.fixture
def any_travel(codec):
    """Like `travel`, through each of those serializers."""

    def travel(value, annotation=object, arrives_as=None, *, for_bolt=False):
        return codec(arrives_as or annotation).loads(codec(annotation).dumps(value, for_bolt=for_bolt))

    return travel


@pytest.fixture
def own_declarations():
    """For a test that declares a Java class which other tests need to be undeclared."""
    before = dict(classes_by_name)
    yield
    classes_by_name.clear()
    classes_by_name.update(before)


@pytest.fixture
def mirror(jvm):
    return Mirror(jvm)
