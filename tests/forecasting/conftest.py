import pytest

from skills_kb import Library


@pytest.fixture(scope="session")
def library():
    return Library.load([])
