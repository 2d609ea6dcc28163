import pytest

from tests.recipes.clinic import DESCRIPTION, visits


@pytest.fixture
def clinic(tmp_path, monkeypatch):
    """A folder with the tables and their description, in which runs load no embedder."""
    monkeypatch.setenv("PRISM_EMBEDDER", "none")
    visits().to_csv(tmp_path / "train.csv", index=False)
    visits(40, seed=1).drop(columns="cost").to_csv(tmp_path / "test.csv", index=False)
    (tmp_path / "about.txt").write_text(DESCRIPTION, encoding="utf-8")
    return tmp_path
