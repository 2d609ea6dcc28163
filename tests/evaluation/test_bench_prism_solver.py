"""What the harness does for PRISM before it starts it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import skills_kb
from skills_kb.files import file_hash

LOOK_UP = """
import sys
from pathlib import Path
from types import SimpleNamespace
import evaluation.child
from evaluation.solvers.prism_agent import learned_here

print([learned_here(Path(name), SimpleNamespace(skills="own")) for name in ("seen.csv", "other.csv")])
print("pandas" in sys.modules)
"""


def test_a_skill_is_withheld_from_the_table_that_taught_it_and_no_time_goes_on_importing_pandas(tmp_path):
    (tmp_path / "seen.csv").write_text("x,y\n1,2\n")
    (tmp_path / "other.csv").write_text("x,y\n1,3\n")
    model = Path(skills_kb.__file__).parent / "library" / "trees-on-kernel-residuals"
    page = shutil.copytree(model, tmp_path / "own" / "lesson") / "SKILL.md"
    text = page.read_text(encoding="utf-8").replace(model.name, "lesson")
    text = re.sub(r"table: \w{16}", f"table: {file_hash(tmp_path / 'seen.csv')[:16]}", text)
    page.write_text(text, encoding="utf-8")
    said = subprocess.check_output([sys.executable, "-c", LOOK_UP], cwd=tmp_path, text=True)
    assert said.splitlines() == ["[['lesson'], []]", "False"]
