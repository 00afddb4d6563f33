"""The tests' crash points follow the product's names, so a rename must not disarm one."""

from pkgutil import resolve_name

import pytest

from tests.support.injected.injection import POINTS


@pytest.mark.parametrize("target", sorted({target for _, _, target, _ in POINTS}))
def test_each_crash_point_is_at_a_function_that_exists(target):
    assert resolve_name(target).__wrapped__
