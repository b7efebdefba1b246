import numpy as np
import pytest
from numpy.typing import NDArray

from bolt import java
from bolt.errors import SerializationError

DTYPES = [
    np.bool_,
    np.int8,
    np.uint8,
    np.int16,
    np.uint16,
    np.int32,
    np.uint32,
    np.int64,
    np.float32,
    np.float64,
]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(0,), (1000,), (3, 0), (4, 5, 6)])
def test_round_trip(any_travel, dtype, shape):
    array = (np.random.default_rng(0).random(shape) * 1e12).astype(np.int64).astype(dtype)
    arrived = any_travel(array, NDArray[dtype])
    np.testing.assert_array_equal(arrived, array, strict=True)
    assert arrived.flags.writeable


def test_views_byte_orders_and_unusual_floats(travel):
    floats = np.array([np.nan, -0.0, np.inf, 0.1] * 500, np.float32)
    for array in (np.arange(12).reshape(3, 4).T, np.arange(10)[::-2], np.arange(3, dtype=">i4"), floats):
        np.testing.assert_array_equal(travel(array, object, np.ndarray), array)


def test_arrays_and_lists_stand_for_each_other(travel):
    assert travel(np.array([1, 2])) == [1, 2]
    assert travel(np.array([1, 2]), java.Array[java.Int], object).type_name == "[int"
    assert travel(np.array([[1], [2]]), java.Array[java.Array[java.Int]]) == [[1], [2]]
    assert travel([1, 2], object, NDArray[np.int16]).tolist() == [1, 2]


def test_scalars(travel):
    assert travel([np.int32(1), np.int64(2), np.float32(0.5), np.True_]) == [1, 2, 0.5, True]
    assert travel((np.int8(1), np.float32(0.5), np.True_), tuple[int, float, bool]) == (1, 0.5, True)


@pytest.mark.parametrize(
    ("value", "annotation", "arrives_as"),
    [
        (np.array([2**31]), java.Array[java.Int], object),
        (np.array([1.5]), NDArray[np.int64], object),
        (np.array([2**53 + 1]), object, NDArray[np.float64]),
        (np.array([-1]), object, NDArray[np.uint32]),
        (np.array([1e39]), NDArray[np.float32], object),
        (np.array(["a"]), object, object),
        (np.zeros((0, 2)), object, object),
        (np.ma.array([1], mask=[True]), object, object),
        ([1, None], object, np.ndarray),
        ([2**53 + 1, 0.5], object, np.ndarray),
        ([np.zeros(1), np.zeros(2)], java.Array[java.Array[float]], np.ndarray),
    ],
)
def test_nothing_changes_in_silence(travel, value, annotation, arrives_as):
    with pytest.raises(SerializationError):
        travel(value, annotation, arrives_as)
