"""A companion's run, for tests that give one section of it."""

import pytest

from companions.common.study import Study, options
from cora_demo_stepwise import Narrator


@pytest.fixture
def study(tmp_path):
    return Study(options("", ["real"], True).parse_args(["--quick"]), Narrator(tmp_path, dpi=60))
