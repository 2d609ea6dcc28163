import sys

import pytest

from prism.cli.main import main


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The user's skills folder, empty."""
    monkeypatch.setenv("PRISM_HOME", str(tmp_path / "home"))
    return tmp_path / "home" / "skills"


@pytest.fixture
def skills_command(home, tmp_path, monkeypatch, capsys):
    """`prism skills ...` in this process. It returns the exit status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["prism", "skills", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
