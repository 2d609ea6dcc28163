import pytest

from tests.sandbox.jobs import opened


@pytest.fixture(scope="module", params=["bubblewrap", "landlock", "subprocess"])
def any_local(request):
    with opened(request.param, memory=400 << 20) as sandbox:
        yield sandbox


@pytest.fixture(scope="module", params=["bubblewrap", "landlock"])
def isolating(request):
    with opened(request.param) as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def bare():
    """The best isolation here, with no library loaded."""
    from prism.sandbox import open_sandbox

    with open_sandbox(1, preload=()) as sandbox:
        yield sandbox
