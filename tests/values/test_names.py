from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, Literal

import numpy as np
import pytest
from google.protobuf.descriptor_pb2 import FileOptions
from google.protobuf.wrappers_pb2 import StringValue
from numpy.typing import NDArray

from bolt import java
from tests.peers.demo import Item, Status, sample_order


@pytest.mark.parametrize(
    ("annotation", "signature", "class_name"),
    [
        (int, "long", "java.lang.Long"),
        (int | None, "java.lang.Long", "java.lang.Long"),
        (java.Int, "int", "java.lang.Integer"),
        (java.Char, "char", "java.lang.String"),
        (Literal["a", "b"], "java.lang.String", "java.lang.String"),
        (bytes, "[B", "[B"),
        (Decimal, "java.math.BigDecimal", "java.math.BigDecimal"),
        (datetime, "java.time.LocalDateTime", None),
        (Sequence[Item], "java.util.List", "java.util.ArrayList"),
        (frozenset[int], "java.util.Set", "java.util.HashSet"),
        (Mapping[str, int], "java.util.Map", "java.util.HashMap"),
        (java.Array[java.Array[int]], "[[J", "[[J"),
        (java.Array[java.Int | None], "[Ljava.lang.Integer;", "[Ljava.lang.Integer;"),
        (NDArray[np.float32], "[F", None),
        (Item | None, "demo.Item", "demo.Item"),
        (Item | Status, "java.lang.Object", None),
        (StringValue, "com.google.protobuf.StringValue", "com.google.protobuf.StringValue"),
        (Any, "java.lang.Object", None),
        (java.Object, "java.lang.Object", None),
        (Exception, "java.lang.Throwable", None),
    ],
)
def test_annotations(annotation, signature, class_name):
    assert (java.signature_for(annotation), java.class_name_for(annotation)) == (signature, class_name)


@pytest.mark.parametrize(
    ("value", "signature", "class_name"),
    [
        (None, "java.lang.Object", "java.lang.Object"),
        (True, "boolean", "java.lang.Boolean"),
        (5, "long", "java.lang.Long"),
        (2**63, "java.math.BigInteger", "java.math.BigInteger"),
        (java.Short(5), "short", "java.lang.Short"),
        (datetime.now(UTC), "java.time.ZonedDateTime", "java.time.ZonedDateTime"),
        ((1,), "java.util.List", "java.util.ArrayList"),
        (java.TypedMap({}, "java.util.TreeMap"), "java.util.Map", "java.util.TreeMap"),
        (java.TypedList([], "[string"), "[Ljava.lang.String;", "[Ljava.lang.String;"),
        (np.zeros((1, 1), np.int32), "[[I", "[[I"),
        (sample_order(10), "demo.Order", "demo.Order"),
        (java.Object("a.B"), "a.B", "a.B"),
        (FileOptions(), *["com.google.protobuf.DescriptorProtos$FileOptions"] * 2),
        (KeyError(), "java.lang.RuntimeException", "java.lang.RuntimeException"),
    ],
)
def test_values(value, signature, class_name):
    assert (java.signature_of(value), java.class_name_of(value)) == (signature, class_name)


def test_a_class_whose_values_vary_has_no_name():
    for cls in (java.TypedList, java.TypedSet, java.TypedMap, java.Key, java.Throwable, np.ndarray):
        assert java.class_name_for(cls) is None
