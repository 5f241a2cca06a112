import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


class PlainFolders:
    """The root holds an `__init__.py`; without this, pytest imports it under the clone's folder name."""

    def pytest_collect_directory(self, path, parent):
        return pytest.Dir.from_parent(parent, path=path)


def pytest_configure(config):
    config.pluginmanager.register(PlainFolders())


@pytest.fixture
def public_data():
    """The folder of public documents that docs/benchmarks.md describes. They are not part of the project."""
    if "PUBLIC_DATA" not in os.environ:
        pytest.skip("set PUBLIC_DATA to the folder of public documents")
    return Path(os.environ["PUBLIC_DATA"])
