import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("DIGITSTREAM_TEST_DATA", ROOT.parent / "shared"))


def _shared_folder(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"needs the {name} folder in ../shared or $DIGITSTREAM_TEST_DATA")
    return SHARED / name


@pytest.fixture(scope="session")
def corpus_folder():
    return _shared_folder("corpus")


@pytest.fixture(scope="session")
def htk_sample():
    return _shared_folder("htk-sample")
