"""Helpers that the tests share."""

import pytest

pytest.register_assert_rewrite("tests.support.modules", "tests.support.outcomes", "tests.support.ansible")
