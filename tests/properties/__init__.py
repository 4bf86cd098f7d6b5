"""Property tests."""

import pytest

pytest.register_assert_rewrite("tests.properties.promises")
