import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    return Path(os.environ.get("ROLLCAST_DATA", Path(__file__).parents[2] / "shared" / "data"))
