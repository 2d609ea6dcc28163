"""Blocks that share one module behave as each does alone."""

import itertools
import pickle
import sys
import types

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prism.export.excerpt import decided, excerpt
from prism.export.linker import Linker
from prism.trials.pipeline import Block, as_function, source_fault
from skills_kb import Library

OWN = "import math\n\n\ndef helper():\n    return max(1, math.floor(2.5))\n"
HELPER = "SCALE = {}\n\ndef scaled(x):\n    # Why it is scaled.\n    return SCALE * x\n\n"
# Each returns something that shows which of its names it really reached.
AT_MODULE_LEVEL = [
    HELPER.format(2) + "def build(ctx):\n    return scaled(1)\n",
    HELPER.format(2) + "def build(ctx):\n    return scaled(10)\n",
    HELPER.format(3) + "def build(ctx):\n    return scaled(1), f'é {scaled(2):>{SCALE}} scaled'\n",
    "def max(a, b):\n    return 'mine'\n\ndef build(ctx):\n    return max(1, 2)\n",
    "import cmath as math\n\ndef build(ctx):\n    return math.sqrt(-1)\n",
    "from os.path import join as helper\n\ndef build(ctx):\n    return helper('a', 'b')\n",
    "def helper(helper=1):\n    return helper\n\n"
    "def build(ctx):\n    return helper(helper=5), dict(helper=1)\n",
    "SCALE = 7\n\n"
    "def build(ctx):\n    return [SCALE for SCALE in range(SCALE)], (lambda SCALE: SCALE)(1), SCALE\n",
    "SCALE = 8\n\ndef build(ctx):\n    def inner():\n        SCALE = 1\n        return SCALE\n"
    "    return inner(), SCALE\n",
    "class Model:\n    def helper(self) -> 'Model':\n        return helper()\n\n"
    "def helper():\n    return 'own'\n\ndef build(ctx):\n    return Model().helper()\n",
    "class Model:\r\n    size = 2\r\n\r\ndef build(ctx):\r\n    return Model.size\r\n",
    '"""Two\\0\\r lines."""\nTABLE = {"a": 1}\n\ndef build(ctx):\n    return TABLE["a"], {**TABLE}\n',
]
WRAPPED = [
    "SEEN = []\n\ndef build(ctx):\n    SEEN.append(1)\n    return len(SEEN)\n",
    "TABLE = {'n': 0}\n\ndef build(ctx):\n    alias = TABLE\n    alias['n'] += 1\n    return alias['n']\n",
    "class Model:\n    made = 0\n\ndef build(ctx):\n    Model.made += 1\n    return Model.made\n",
    "class Model:\n    seen = []\n\ndef build(ctx):\n    Model.seen.append(1)\n    return len(Model.seen)\n",
    "def build(ctx, seen=[]):\n    seen.append(1)\n    return len(seen)\n",
    "import random\nRNG = random.Random(0)\n\ndef build(ctx):\n    return RNG.random()\n",
    "count = 0\n\ndef build(ctx):\n    nonlocal count\n    count += 1\n    return count\n",
    "try:\n    import absent as math\nexcept ImportError:\n    math = None\n\n"
    "def build(ctx):\n    return math\n",
    f"def build(ctx):\n    return {' + '.join(['1'] * 1200)}\n",
    "A = 1; B = 2\n\ndef build(ctx):\n    return A + B\n",
    "def build(ctx):\n    return 1\n\nif __name__ == '__main__':\n    raise SystemExit\n",
    "def helper():\n    return 3\n\ndef build(ctx):\n    return f'{helper()=}'\n",
    "helper = 4\n\nclass Model:\n    helper = 5\n    n = helper\n\n"
    "def build(ctx):\n    return Model.n, helper\n",
]


def link(*sources, own=OWN):
    linker = Linker([own], [Block("model", "same name", source) for source in sources])
    return linker, "\n\n\n".join([linker.import_section(), *linker.blocks, *linker.own])


def alone(source):
    names = {"__name__": "pipeline"}
    exec(as_function("block", source), names)
    return names["block"]()({})


@given(st.lists(st.sampled_from(AT_MODULE_LEVEL + WRAPPED), min_size=8, unique=True))
def test_linked_blocks_give_what_each_gives_alone_however_often_they_are_built(sources):
    linker, text = link(*sources)
    names = {"__name__": "__main__"}
    exec(text, names)
    for source in sources * 2:
        assert source_fault(source) is None
        assert names[linker.builds[source]]({}) == alone(source), text
    assert names["helper"]() == 2


def test_only_blocks_that_might_hold_state_are_wrapped():
    linker, _ = link(*AT_MODULE_LEVEL, *WRAPPED)
    wrapped = ["def define_" in text for text in linker.blocks]
    assert wrapped == [False] * len(AT_MODULE_LEVEL) + [True] * len(WRAPPED)


def test_a_definition_is_shared_only_with_all_that_it_depends_on():
    _, text = link(*AT_MODULE_LEVEL[:3])
    assert text.count("def scaled(") == text.count("def scaled_same_name(") == 1
    assert text.count("# Why it is scaled.") == 2
    assert "SCALE_SAME_NAME = 3" in text


def test_classes_with_one_name_are_pickled_apart(monkeypatch):
    sources = [f"class Model:\n    size = {n}\n\ndef build(ctx):\n    return Model()\n" for n in (1, 2)]
    linker, text = link(*sources)
    monkeypatch.setitem(sys.modules, "linked", module := types.ModuleType("linked"))
    exec(text, vars(module))
    built = [getattr(module, linker.builds[source])({}) for source in sources]
    assert [model.size for model in pickle.loads(pickle.dumps(built))] == [1, 2]


def test_a_class_that_scikit_learn_calls_by_name_keeps_it():
    source = (
        "from sklearn.pipeline import make_pipeline\n\nclass Model:\n    fit = None\n\n"
        "def build(ctx):\n    return list(make_pipeline(Model()).named_steps) == ['model']\n"
    )
    linker, text = link(source, own="class Model:\n    pass\n")
    exec(text, names := {"__name__": "pipeline"})
    assert names[linker.builds[source]]({})


def test_the_whole_library_links_into_one_module():
    skills = [skill for skill in Library.load(()).skills if skill.code and not skill.needs]
    linker = Linker([], [Block(skill.stage, skill.name, skill.code) for skill in skills])
    exec("\n\n\n".join([linker.import_section(), *linker.blocks]), names := {"__name__": "builtins"})
    assert len({names[build] for build in linker.builds.values()}) == len(skills)
    wrapped = itertools.compress(skills, ("def define_" in text for text in linker.blocks))
    assert {skill.name for skill in wrapped} <= {"convert-units", "holt-winters"}


@pytest.mark.parametrize(("value", "kept"), [(True, "    yes()\n"), (False, "    no()\n")])
def test_of_an_if_on_a_known_condition_one_branch_is_kept(value, kept):
    source = 'def f():\n    if ctx["a"]:\n        yes()\n    else:\n        no()\n'
    assert decided(source, {"ctx['a']": value}) == f"def f():\n{kept}"


def test_an_excerpt_holds_what_is_used_and_no_more():
    text = excerpt(["prism.runtime.series"], ["Regressor"], {"data.weight is None": True})
    assert [name for name in ("class Step", "class Model", "class Training") if name not in text] == []
    assert [name for name in ("Classifier", "EachSeries", "sample_weight", "prism") if name in text] == []
