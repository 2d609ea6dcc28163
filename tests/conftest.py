import os
from contextlib import ExitStack, nullcontext
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("prism", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("prism")


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory, request):
    """No test reads the user's skills, settings or keys. The skill index is kept between test runs."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("OPENAI_", "AZURE_OPENAI_", "PRISM_")) and not name.startswith("PRISM_TEST_"):
                patch.delenv(name)
        patch.setenv("PRISM_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("PRISM_PRETRAINED", "none")  # A test that wants a pretrained model asks for it.
        kept = getattr(request.config, "cache", None)
        patch.setenv("PRISM_CACHE", str(kept.mkdir("prism") if kept else tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    folder = os.environ.get("PRISM_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set PRISM_TEST_DATA to the folder that holds dare-bench/ and the expected results")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def sandbox():
    from prism.sandbox import open_sandbox

    with open_sandbox(1) as opened:
        yield opened


@pytest.fixture(scope="session")
def kept_sandbox():
    """One for each number of slots. With fewer than a run asks for, its jobs would get several threads each,
    which are very slow on cores that other tests keep busy."""
    from prism.sandbox import open_sandbox

    with ExitStack() as stack:
        yield cache(lambda slots: stack.enter_context(open_sandbox(slots)))


@pytest.fixture(scope="module")
def quick_starts(kept_sandbox):
    """Runs in this process share their sandboxes, and do not wait for the cases nearest to the table's
    own words. Either start would take longer than these runs do."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("prism.launch.open_sandbox", lambda slots, url: nullcontext(kept_sandbox(slots)))
        patch.setattr("prism.authors.retrieval.table_queries", lambda *words: [])
        yield
