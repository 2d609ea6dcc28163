import pytest


@pytest.fixture(scope="module", autouse=True)
def every_run_starts_quickly(quick_starts):
    pass
