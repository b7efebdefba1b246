"""The requests that a row's callers send, and how their replies are checked.

Imports are late, so that each process loads only the libraries that its workload needs.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle

from bench import bodies

VARIANTS = 1024
FULL_CHECK_EVERY = 16
ARRAY_VARIANTS = 8
ARRAY_CHECK_STRIDE = 4099  # A prime, so that the checked bytes fall on all parts of elements and rows.


@dataclass(frozen=True)
class Workload:
    """A server echoes each request or, in a lookup, answers it with `replies[request.id]`."""

    requests: list
    replies: list
    request_type: object
    reply_type: object
    matches: Callable = operator.eq

    @property
    def is_lookup(self):
        return self.replies is not self.requests

    def exchanges(self, caller, callers):
        """One caller's requests with their right replies, without end. No two callers share one."""
        return cycle(zip(self.requests[caller::callers], self.replies[caller::callers], strict=True))


def make(name, callers=1):
    """`name` is a lookup of this module, or a body to echo from `bench.bodies`."""
    if name in LOOKUPS:
        return LOOKUPS[name]()
    if name.startswith(("tensor", "image")):
        return echo(name, max(callers, ARRAY_VARIANTS), same_array)
    return echo(name, max(callers, VARIANTS) if name == "order" else callers)


def echo(body, variants, matches=operator.eq):
    values = [bodies.make(body, number) for number in range(variants)]
    annotation = bodies.annotation_of(values[0])
    return Workload(values, values, annotation, annotation, matches)


def same_array(reply, expected):
    """Compares an array, or its bytes, at a sample of places. Comparing all would favour the bytes."""
    got, wanted = memoryview(reply), memoryview(expected)
    return (got.shape, got.format) == (wanted.shape, wanted.format) and (
        got.cast("B")[::ARRAY_CHECK_STRIDE] == wanted.cast("B")[::ARRAY_CHECK_STRIDE]
    )


def same_result(reply, expected):
    """Every result must answer its own query. Only some are compared in full, as that rivals decoding.

    The Java peer's `bench.Client` checks the same ones.
    """
    number = expected.query_id
    return reply.query_id == number and (number % FULL_CHECK_EVERY != 0 or reply == expected)


def lookup(page_size):
    from bench.shop import samples
    from bench.shop.classes import Product, Query, Result

    queries = [samples.query(number, page_size) for number in range(VARIANTS)]
    reply_type = Result[list[Product]] if page_size > 1 else Result[Product]
    return Workload(queries, list(map(samples.answer, queries)), Query, reply_type, same_result)


def converted(workload, convert_request, convert_reply):
    requests = list(map(convert_request, workload.requests))
    replies = list(map(convert_reply, workload.replies))
    return Workload(requests, replies, type(requests[0]), type(replies[0]), workload.matches)


def product():
    return lookup(page_size=1)


def page():
    return lookup(page_size=20)


def product_as_struct():
    from bench.shop.structs import to_thrift

    return converted(product(), to_thrift, to_thrift)


def page_as_models():
    from bench.shop.models import QueryModel, page_model

    return converted(page(), QueryModel.model_validate, page_model)


LOOKUPS = {each.__name__: each for each in [product, page, product_as_struct, page_as_models]}
