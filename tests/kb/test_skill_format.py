import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from skills_kb import Library, SkillError, parsing
from skills_kb.parsing import read_skill
from skills_kb.skill import skill_text, split_front_matter
from skills_kb.storage import decoded
from tests.kb.parts import write_skill

GOOD = """\
---
name: mine
description: Café prices, rounded.
metadata:
  stage: features
  priority: 0.7
  challenges: dates, groups
---
## Sources
- competition: rossmann | place: 3 | url: https://example.org/a
"""


@pytest.mark.parametrize(
    "data",
    [
        GOOD.encode(),
        GOOD.replace("\n", "\r\n").encode("utf-8-sig"),
        GOOD.replace("\n", "\r\n").encode("utf-16"),
        GOOD.encode("cp1252"),
        f"\n{GOOD}".encode(),
    ],
    ids=["utf-8", "notepad", "powershell", "cp1252", "blank first line"],
)
def test_a_skill_is_read_however_it_was_saved(tmp_path, data):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "SKILL.md").write_bytes(data)
    skill = read_skill(tmp_path / "mine")
    assert (skill.description, skill.priority) == ("Café prices, rounded.", 0.7)
    assert skill.challenges == ["dates", "groups"]
    assert skill.sources == [{"competition": "rossmann", "place": "3", "url": "https://example.org/a"}]


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("---\nname", "name", "front matter"),
        ("name: mine", "name: other", "differs from its folder"),
        ("name: mine", "name: ../mine", "lower-case"),
        ("Café prices, rounded.", "", "description"),
        ("Café prices,", "Café: prices:", "not valid YAML"),
        ("stage: features", "stage: feature", "its stage is 'feature'"),
        ("0.7", "7", "0 to 1"),
        ("0.7", "nan", "expected a number"),
        ("challenges:", "challanges:", "did you mean 'challenges'"),
        ("dates, groups", "[dates]", "must be a string"),
        ("priority: 0.7", "format: 2", "format 2"),
        ("priority: 0.7", "variants: deep", "JSON list"),
        ("priority: 0.7", "needs: a=>1", "lightgbm>=4"),
        ("priority: 0.7", "tasks: ranking", "'ranking'"),
        ("priority: 0.7", "baseline: tables", "its baseline 'tables'"),
        ("priority: 0.7", "threaded: yes", "true or false"),
    ],
)
def test_a_malformed_skill_is_named_and_takes_no_other_down(home, old, new, fault):
    write_skill(home, "fine")
    (write_skill(home, "mine") / "SKILL.md").write_text(GOOD.replace(old, new), encoding="utf-8")
    library = Library.load(builtin=False)
    assert [skill.name for skill in library.skills] == ["fine"]
    with pytest.raises(SkillError, match=r"skill mine .* is left out") as error:
        library.get("mine")
    assert fault in str(error.value)


@given(st.text(min_size=1).filter(lambda text: text[0] != "\ufeff"))
def test_valid_utf_8_is_never_taken_for_another_encoding(text):
    assert decoded(text.encode()) == text
    assert decoded(f"→ ± {text}".encode()) == f"→ ± {text}"


def test_a_file_that_is_not_text_is_named(home):
    (write_skill(home, "mine") / "SKILL.md").write_bytes(b"\x81\x8d\x00")
    assert "SKILL.md cannot be read: it is not text" in str(Library.load().faults[0])


@given(st.text())
def test_no_text_breaks_out_of_its_field(text):
    head = yaml.safe_load(split_front_matter(skill_text("a", text, {"origin": f"x{text}"}, "Body"))[0])
    assert set(head) == {"name", "description", "metadata"}
    assert set(head["metadata"]) == {"format", "origin"}


def test_a_teams_skill_replaces_the_users_and_that_the_built_in(home, tmp_path):
    write_skill(home, "lightgbm", "The user's.")
    assert Library.load().get("lightgbm").description == "The user's."
    write_skill(tmp_path / "team", "lightgbm", "The team's.")
    skill = Library.load([tmp_path / "team"]).get("lightgbm")
    assert (skill.description, skill.builtin) == ("The team's.", False)


def test_traits_are_declared_and_never_guessed(home):
    write_skill(home, "silent", stage="model", block="threads = 2")
    write_skill(home, "frank", stage="model", block="x = 1", threaded="true", one_series="true")
    frank, silent = Library.load(builtin=False).skills
    assert frank.threaded and frank.one_series
    assert not (silent.threaded or silent.one_series or silent.baseline)


def test_each_shape_has_a_built_in_baseline(home):
    library = Library.load()
    names = [library.baseline(shape).name for shape in ("table", "series", "many-series", "known-future")]
    assert names == ["lightgbm", "structural-trend", "lag-boosting", "known-future-regression"]
    with pytest.raises(SkillError, match="the shapes are table"):
        library.baseline("cube")


def test_only_a_users_executable_model_takes_the_baselines_place(home):
    write_skill(home, "lightgbm", stage="model", baseline="table")
    write_skill(home, "structural-trend", block="x = 1", baseline="series")
    write_skill(home, "lag-boosting", stage="model", block="x = 1")
    library = Library.load()
    assert library.baseline("table").builtin and library.baseline("series").builtin
    assert not library.baseline("many-series").builtin
    write_skill(home, "mine", stage="model", block="x = 1", baseline="table many-series", tasks="forecasting")
    library = Library.load()
    assert library.baseline("many-series").name == library.baseline("table").name == "mine"
    assert library.baseline("table", "regression").builtin


def test_only_a_changed_skill_is_parsed_again(home, monkeypatch):
    for name in ("one", "two", "three"):
        write_skill(home, name, block="first")
    before, parsed = Library.load(builtin=False), []
    monkeypatch.setattr(parsing, "read_skill", lambda f, **k: parsed.append(f.name) or read_skill(f, **k))
    assert Library.load(builtin=False).skills == before.skills
    (home / "two" / "scripts" / "block.py").write_text("the second")
    after = Library.load(builtin=False)
    assert parsed == ["two"]
    assert after.digest != before.digest and after.wording == before.wording
    (home / "one").rename(home / "_one")
    assert [skill.name for skill in Library.load(builtin=False).skills] == ["three", "two"]


def test_a_damaged_or_unwritable_cache_costs_nothing(home, tmp_path, monkeypatch):
    write_skill(home, "one")
    monkeypatch.setenv("PRISM_CACHE", str(tmp_path / "cache"))
    Library.load(builtin=False)
    (saved,) = (tmp_path / "cache" / "parsed").iterdir()
    saved.write_bytes(saved.read_bytes()[:40])
    assert "one" in Library.load(builtin=False)
    monkeypatch.setenv("PRISM_CACHE", str(saved))
    assert "one" in Library.load(builtin=False)
