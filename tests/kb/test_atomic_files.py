import pytest

from skills_kb.files import atomic, write_text


def test_the_old_file_stays_until_the_new_one_is_whole(tmp_path):
    path = tmp_path / "new" / "table.csv.gz"
    write_text(path, "old")
    with pytest.raises(KeyError), atomic(path) as draft:
        draft.write_text("half")
        raise KeyError
    with atomic(path) as draft:
        draft.write_text("new")
        assert draft.name.endswith(".csv.gz") and path.read_text() == "old"
    assert [file.read_text() for file in path.parent.iterdir()] == ["new"]


@pytest.mark.parametrize("name", ["folder", "file/below"])
def test_an_error_names_the_real_path(tmp_path, name):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(OSError) as error:
        write_text(tmp_path / name, "text")
    assert error.value.filename == str(tmp_path / name)
