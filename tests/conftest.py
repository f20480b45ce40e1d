import numpy as np
import pytest

pytest.register_assert_rewrite("driving")
from driving import Quinkit  # noqa: E402


@pytest.fixture
def quinkit(tmp_path):
    return Quinkit(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(7)
