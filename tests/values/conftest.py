import pytest

from bolt import hessian, serializers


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
def any_travel(request):
    """The same, through each serializer that honours annotations."""
    name, _, dialect = request.param.partition(" ")

    def codec(annotation):
        return serializers.codec_for(serializers.serializer_id(name), annotation, dialect=int(dialect or 3))

    def travel(value, annotation=object, arrives_as=None):
        return codec(arrives_as or annotation).loads(codec(annotation).dumps(value))

    return travel
