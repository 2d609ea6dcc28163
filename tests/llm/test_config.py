import os
from pathlib import Path

import pytest

from prism.run.config import CONFIGURABLE, configured
from prism.run.settings import Settings
from profilers.errors import InputError


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("PRISM_HOME", str(tmp_path))
    return tmp_path / "config.toml"


def test_flags_beat_the_environment_which_beats_the_file(file, monkeypatch):
    file.write_text('model = "from-file"\nbudget = 10\nseed = 1\nno-values = true\n')
    monkeypatch.setenv("PRISM_BUDGET", "20.5")
    monkeypatch.setenv("PRISM_SEED", "2")
    settings = Settings(**configured({"seed": 0, "model": None, "skills": [], "target": ["y"]}))
    assert (settings.model, settings.budget, settings.seed) == ("from-file", 20.5, 0)
    assert (settings.no_values, settings.target) == (True, ("y",))


def test_a_flag_can_turn_off_what_the_environment_turned_on(file, monkeypatch):
    monkeypatch.setenv("PRISM_ALLOW_UNISOLATED", "yes")
    assert configured({})["allow_unisolated"] is True
    assert configured({"allow_unisolated": False})["allow_unisolated"] is False


def test_skill_folders_are_relative_to_the_file(file, monkeypatch):
    file.write_text('skills = "team"')
    assert configured({})["skills"] == (file.parent / "team",)
    monkeypatch.setenv("PRISM_SKILLS", f"a{os.pathsep}b")
    assert configured({})["skills"] == (Path("a"), Path("b"))


def test_only_one_file_is_read_and_never_the_working_folders(file, tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    monkeypatch.chdir(tmp_path / "data")
    Path("config.toml").write_text("seed = 5")
    assert configured({}) == {}
    file.write_text("trials = 3")
    assert configured({}, Path("config.toml")) == {"seed": 5}
    monkeypatch.setenv("PRISM_CONFIG", "absent.toml")
    with pytest.raises(InputError, match="cannot be read"):
        configured({})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("budget = ", "not valid TOML"),
        ("budjet = 3", "Did you mean budget"),
        ('api_key = "sk-secret"', "belong in the environment"),
        ("trials = true", "trials in .* valid integer"),
        ("skills = 3", "skills in"),
    ],
)
def test_a_fault_in_the_file_is_named(file, text, words):
    file.write_text(text)
    with pytest.raises(InputError, match=words) as raised:
        configured({})
    assert "sk-secret" not in str(raised.value)


def test_a_fault_in_a_variable_is_named(file, monkeypatch):
    monkeypatch.setenv("PRISM_NO_VALUES", "perhaps")
    with pytest.raises(InputError, match="PRISM_NO_VALUES"):
        configured({})


def test_every_configurable_name_is_a_setting():
    assert set(CONFIGURABLE) <= set(vars(Settings()))
