"""These tests use only what is public, so that no change inside PRISM calls for a change to them."""

import json
import shlex
import tarfile

import pytest

from tests.llm.server import ScriptedServer
from tests.promises.history import FOLDER, RELEASES
from tests.promises.surface import entry_point


def pytest_generate_tests(metafunc):
    if "release" in metafunc.fixturenames:
        first = getattr(metafunc.function, "first_release", RELEASES[0])
        metafunc.parametrize("release", RELEASES[RELEASES.index(first) :])


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PRISM_HOME", str(tmp_path / "empty-home"))
    monkeypatch.setenv("PRISM_EMBEDDER", "none")
    monkeypatch.setenv("PRISM_RERANKER", "none")


@pytest.fixture
def offered(release):
    """What a release offered."""
    return json.loads((FOLDER / f"{release}.json").read_text(encoding="utf-8"))


@pytest.fixture
def stored(release, tmp_path):
    """Unpacks a release's files into the working folder, and gives what that release made of them."""
    with tarfile.open(FOLDER / f"{release}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return json.loads((tmp_path / "expected.json").read_text(encoding="utf-8"))


@pytest.fixture
def home(stored, tmp_path, monkeypatch):
    """Makes the stored data folder the user's own."""
    monkeypatch.setenv("PRISM_HOME", str(tmp_path / "home"))
    return stored["home"]


@pytest.fixture
def llm(monkeypatch):
    with ScriptedServer(then="I have nothing to add.") as server:
        server.use(monkeypatch)
        yield server


@pytest.fixture
def shell(monkeypatch, capfd):
    """Runs a command line through its installed entry point, checks its exit status, and gives its output.
    It stays in this process, which saves importing the libraries again."""

    def run(line, status=0):
        words = shlex.split(line)
        monkeypatch.setattr("sys.argv", words)
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            entry_point(words[0]).load()()
        output = capfd.readouterr()
        assert ended.value.code == status, output.err
        return output

    return run
