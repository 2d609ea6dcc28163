import ast
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills_kb import SkillError
from skills_kb.distill import distiller
from skills_kb.distill.finding import find
from skills_kb.distill.notebook import Unreadable, passages_in
from skills_kb.distill.signature import Signature, statements
from skills_kb.distill.stages import stage_of
from skills_kb.evidence import evidence_for
from skills_kb.manage import write_files
from tests.kb.parts import notebook

FOREST = "model = RandomForestClassifier(300)\n"
NOVEL = "df['{0}'] = df.groupby('{0}')['paid'].cumsum().pipe(fold_back)\n"


def places(skill, home):
    return {(seen["file"], seen["at"]) for seen in evidence_for(skill, [home])}


@pytest.mark.parametrize(
    ("signature", "code", "line"),
    [
        ("PCA()", "x = 1\nsklearn.decomposition.PCA(3)", 2),
        ("PCA()", "from a import PCA\n'PCA()'\n# PCA()\nkinds = [PCA]", None),
        ('groupby() "count","size"', "def f():\n    return d.groupby(k).transform('size')", 2),
        ("groupby() rank()", "d.groupby(k)\nd.rank()", None),
        ("groupby() & rank()", "d.groupby(k)\nd.rank()", 1),
        ("SVC() !kernel=linear", "SVC(kernel='linear')", None),
        ("PCA() & !plt", "PCA()\nplt.show()", None),
        ("objective=tweedie", "p = {'objective': 'tweedie'}", 1),
        ("nothing() | *_lag op:/", "a = sales_lag / b", 1),
    ],
)
def test_signatures(signature, code, line):
    found = statements(ast.parse(code).body)
    assert Signature(signature).find(found, frozenset().union(*(one.facts for one in found))) == line


@pytest.mark.parametrize("signature", ["a |", "!a", "f(x)", "& a"])
def test_a_senseless_signature_is_refused(signature):
    with pytest.raises(SkillError, match="recognise has"):
        Signature(signature)


def test_a_notebook_is_split_into_stages():
    cells = {
        "!pip install x\n%matplotlib inline\ndf.age = df.age.fillna(0)": "clean",
        "%%time\n" + NOVEL.format("a"): "features",
        "sns.heatmap(df.corr())": None,
        "folds = GroupKFold(5)": "validation",
        "  " + FOREST: "model",
    }
    passages = passages_in(notebook(*cells, "%%bash\nrm -r x", "never finished(").encode(), ".ipynb")
    assert [stage_of(passage) for passage in passages] == list(cells.values())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_exported_notebook_loses_only_its_broken_cell(encoding):
    script = f"# In[1]:\nls ../input\n# In[2]:\noops(\n{' ' * 50_000}x\n# In[3]:\ncafé = 1\n{FOREST}"
    last = passages_in(script.replace("\n", "\r\n").encode(encoding), ".py")[-1]
    assert (last.code, last.statements[-1].line) == (f"café = 1\n{FOREST.strip()}", 8)


JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["code", "python", FOREST, "\0", "(" * 300]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["cells", "cell_type", "source", "metadata", "kernelspec"]), inner)
    ),
)


@given(st.binary() | JSON.map(lambda value: json.dumps(value).encode()), st.sampled_from([".py", ".ipynb"]))
def test_any_file_gives_passages_or_a_reason(data, suffix):
    with suppress(Unreadable):
        assert all(passage.code for passage in passages_in(data, suffix))


def test_a_folder_gives_evidence_drafts_and_reasons_and_nothing_is_run(skills_command, home, tmp_path):
    files = {
        "a.ipynb": notebook("open('ran', 'w')", NOVEL.format("shop"), "x = 1\n" + FOREST),
        "deep/b.py": NOVEL.format("user"),
        "deep/copy.py": NOVEL.format("user"),
        "old.py": "print 'score', score\n",
        "torn.ipynb": '{"cells": [',
        "r.ipynb": notebook("x <- 1", language="R"),
        ".ipynb_checkpoints/a.py": FOREST,
    }
    write_files(tmp_path / "in", files)
    status, report, skipped = skills_command("distill", "in")
    assert status == 0 and "2 read, 1 repeated, 3 skipped" in report
    for reason in ("old.py: Python 2", "torn.ipynb: not a valid notebook", "r.ipynb: not Python"):
        assert reason in skipped
    assert "file: a.ipynb | at: cell 3, line 2" in skills_command("show", "random-forest")[1]
    assert "Drafts: 1," in report
    assert "features, in 2 of the notebooks" in (home / "drafts.md").read_text()
    assert not list(tmp_path.rglob("ran"))


def test_an_interrupted_distillation_goes_on_where_it_stopped(skills_command, home, tmp_path, monkeypatch):
    write_files(tmp_path / "in", {f"{name}.py": f"{name} = 1\n{FOREST}" for name in "abc"})
    read = []

    def interrupted_once(data, suffix):
        read.append(data[:1].decode())
        if read == ["a", "b"]:
            raise KeyboardInterrupt
        return passages_in(data, suffix)

    monkeypatch.setattr(distiller, "passages_in", interrupted_once)
    assert skills_command("distill", "in")[0] != 0
    assert "2 read, 1 read before" in skills_command("distill", "in")[1]
    assert read == ["a", "b", "b", "c"]
    assert places("random-forest", home) == {(f"{name}.py", "line 2") for name in "abc"}


def test_a_pulled_kernel_is_cited_by_its_metadata(tmp_path):
    about = {"id": "ann/forest", "code_file": "forest.py", "competition_sources": ["titanic"]}
    write_files(
        tmp_path, {"forest.py": FOREST, "other.py": FOREST, "kernel-metadata.json": json.dumps(about)}
    )
    assert [source for _, source in find(tmp_path)] == [
        {"competition": "titanic", "url": "https://www.kaggle.com/code/ann/forest", "file": "forest.py"},
        {"file": "other.py"},
    ]


def test_a_meta_kaggle_export_is_filtered_by_medal(skills_command, home, tmp_path):
    tables = {
        "Kernels.csv": "Id,AuthorUserId,CurrentKernelVersionId,CurrentUrlSlug,Medal,New\n"
        "1,7,14000070,gold,1.0,x\n2,7,14000071,bronze,3,x\n3,7,14000099,placed,,x\n4,7,14000073,gone,1,x\n"
        "5,7,14000074,plain,,x\n",
        "KernelVersions.csv": 'Id,Title,ScriptId\n14000072,"two\nlines",3\n',
        "KernelVersionCompetitionSources.csv": "Id,KernelVersionId,SourceCompetitionId\n1,14000070,9\n",
        "Teams.csv": "CompetitionId,Medal,PrivateLeaderboardSubmissionId,PrivateLeaderboardRank\n9,2,55,14\n",
        "Submissions.csv": "Id,SourceKernelVersionId\n55,14000072\n",
        "Competitions.csv": "Id,Slug\n9,titanic\n",
        "Users.csv": "Id,UserName\n7,ann\n",
    }
    write_files(tmp_path / "export", tables)
    write_files(tmp_path / "code", {f"0014/000/1400007{n}.py": f"n = {n}\n{FOREST}" for n in (0, 1, 2, 4)})
    assert "--code" in skills_command("distill", "export")[2]
    status, _, skipped = skills_command("distill", "export", "--code", "code", "--medal", "silver")
    assert status == 0 and "14000073.ipynb: no such file" in skipped
    seen = {one["medal"]: one for one in evidence_for("random-forest", [home])}
    assert len(places("random-forest", home)) == 2
    assert (seen["notebook"]["tier"], seen["notebook"]["competition"]) == ("gold", "titanic")
    assert (seen["competition"]["tier"], seen["competition"]["place"]) == ("silver", "14")
    assert seen["competition"]["url"] == "https://www.kaggle.com/code/ann/placed?scriptVersionId=14000072"
