"""Calls that are bound to their arrays."""

import numpy as np
import pytest

from drivesim.core.compiled import formula, step_kernel
from drivesim.core.wiring import bind, copying_columns


@formula
def without_first(values):
    return values[1:]


@step_kernel
def weighted_sum(weight, *vectors):
    total = 0.0
    for vector in vectors:
        for value in without_first(vector):
            total += weight * value
    return total


def test_a_bound_kernel_sees_what_its_arrays_hold_at_each_call():
    first, second = np.array([9.0, 1, 2]), np.array([9.0, 4])
    call = bind(weighted_sum, 0.5, first, second)
    assert call() == 3.5
    second[1] = 7
    assert call() == 5


def test_columns_are_copied_as_numpy_copies_them():
    source, target = np.random.default_rng(0).random((2, 5, 4))
    expected = target.copy()
    expected[:, [2, 0]] = source[:, [1, 3]]
    copying_columns(source, target, taken=[1, 3], filled=[2, 0])()
    np.testing.assert_array_equal(target, expected)


@pytest.mark.parametrize(("rows", "taken"), [(5, [0, 4]), (6, [0, 1])])
def test_a_copy_that_would_reach_outside_a_table_is_refused(rows, taken):
    with pytest.raises(IndexError):
        copying_columns(np.zeros((rows, 4)), np.zeros((5, 2)), taken=taken)
