"""A companion's run, for tests that give one section of it."""

import pytest

from companions.common.study import Study, options


@pytest.fixture
def study(tmp_path):
    return Study(options("", ["real"], True).parse_args(["--quick", f"--out-dir={tmp_path}"]))
