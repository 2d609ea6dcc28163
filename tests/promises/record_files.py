"""Store one of everything that a release writes for its users, made from generated data.

    python tests/promises/record_files.py tests/promises/releases/NAME.tar.xz

Use the release's own interpreter. The work is done in /tmp/example, since some files record their paths.
`expected.json` in the archive holds the command of each run and what the release itself answered.
"""

import json
import os
import pickle
import re
import runpy
import shlex
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import prism
from evaluation import reward
from prism.run.folder import trial_files

WORK = Path("/tmp/example")
TESTS = Path(__file__).resolve().parent.parent
LLM = runpy.run_path(str(TESTS / "llm/server.py"))
PROGRAMS = {"prism": "prism", "prism-bench": "evaluation"}

REPEATABLE = "--budget 900 --threads 1"
CLASSIFY = f"data/houses.csv --test data/houses-new.csv --target sold --id id --drop price {REPEATABLE}"
REGRESS = f"data/houses.csv --test data/houses-new.csv --target price --id id --drop sold {REPEATABLE}"
FORECAST = f"data/sales.csv --target units --time day --entity shop --horizon 7 {REPEATABLE}"

RECIPE = """\
format: 1
targets: [price]
filters:
- {column: area, min: 35, max: 195, missing: drop}
- {column: town, values: [Ely, Rye, Looe]}
features:
- {kind: numeric, columns: [area, rooms], impute: median, scale: standard}
- {kind: categorical, columns: [town], impute: most_frequent, encode: one_hot, drop: first}
estimator: {name: Ridge, params: {alpha: 0.5}}
seed: 7
"""
SKILL = """\
---
name: {name}
description: {description}
metadata:
  format: "1"
  priority: "1"
{metadata}
---
# {name}

## When it helps
{description}

## Why
It stands for a skill that a user wrote.

## Pitfalls
None are known.

## Sources
None.
"""
OWN_LOG = '''\
"""A user's own logarithm, in place of the built-in one."""

import numpy as np


class OwnLogarithm:
    def fit_transform(self, X, y):
        return np.arcsinh(y)

    def inverse_transform(self, X, predictions):
        return np.sinh(np.clip(predictions, -30, 30))


def build(ctx):
    return OwnLogarithm()
'''
LAST_WEEK = '''\
"""A forecaster of one series, which sees only arrays."""

import numpy as np


class LastWeek:
    def forecast(self, t, y, ahead):
        return np.resize(y[-7:], len(ahead))


def build(ctx):
    return LastWeek()
'''
WRITTEN_BLOCK = '''\
```python
# stage: features
# name: area-per-room
"""Large rooms cost more."""


class AreaPerRoom:
    def fit_transform(self, X, y):
        return self.transform(X)

    def transform(self, X):
        X["area per room"] = X["area"] / X["rooms"]
        return X


def build(ctx):
    return AreaPerRoom()
```'''
CASE = {
    "stage": "features",
    "task": "regression",
    "situation": "Prices of generated houses depend on the size of a room.",
    "action": "Multiplied the area by the number of rooms.",
    "source": {"competition": "example-contest", "year": "2024", "place": "1"},
}
NOTEBOOK = """\
import pandas as pd
from lightgbm import LGBMRegressor

train = pd.read_csv("train.csv")
model = LGBMRegressor(n_estimators=500)
model.fit(train.drop(columns="target"), train["target"])
"""


def houses(rows, seed):
    rng = np.random.default_rng(seed)
    area, rooms = rng.uniform(30, 200, rows).round(1), rng.integers(1, 7, rows)
    town = rng.choice(["Ely", "Rye", "Looe"], rows)
    return pd.DataFrame(
        {
            "id": [f"{seed}{n:03d}" for n in range(rows)],
            "area": np.where(rng.random(rows) < 0.05, np.nan, area),
            "rooms": rooms,
            "town": town,
            "listed": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=rows), "D"),
            "price": np.exp(3 + area / rooms / 50 + (town == "Ely") + rng.normal(0, 0.1, rows)).round(2),
            "sold": np.where(area + rng.normal(0, 25, rows) > 165, "yes", "no"),
        }
    )


def write_data():
    Path("data").mkdir()
    houses(200, 0).to_csv("data/houses.csv", index=False)
    houses(30, 1).drop(columns=["price", "sold"]).to_csv("data/houses-new.csv", index=False)
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([["north", "south"], pd.date_range("2024-01-01", periods=91)])
    sales = index.to_frame(index=False, name=["shop", "day"])
    level = 80 + 40 * (sales["shop"] == "south") + 25 * (sales["day"].dt.day_of_week >= 5)
    sales["units"] = (level + rng.normal(0, 4, len(sales))).round()
    future = sales["day"] > "2024-03-24"
    sales[~future].to_csv("data/sales.csv", index=False)
    sales[future].drop(columns="units").to_csv("data/sales-new.csv", index=False)
    Path("recipe.yaml").write_text(RECIPE)
    visited = pd.concat([houses(200, 0), houses(30, 1)]).sample(700, replace=True, random_state=0)
    offers = (visited["price"] * rng.normal(1, 0.05, len(visited))).round(2)
    visited[["id"]].assign(offer=offers.to_numpy()).to_csv("data/offers.csv", index=False)


def words(line):
    program, *arguments = shlex.split(line)
    return [sys.executable, "-m", PROGRAMS[program], *arguments]


def command(line, **environment):
    print(line, file=sys.stderr)
    options = {"env": os.environ | environment, "stdout": subprocess.PIPE, "text": True}
    return subprocess.run(words(line), check=True, **options).stdout


def finished_runs():
    tables = {"train": "data/houses.csv", "new": "data/houses-new.csv"}
    command(f"prism run {CLASSIFY} --proba --trials 5 --out finished/classification")
    command(f"prism run {FORECAST} --trials 5 --out finished/forecast")
    command(f"prism run {REGRESS} --recipe recipe.yaml --out finished/recipe")
    options = {"id": "id", "drop": "sold", "trials": 3, "budget": 900, "threads": 1, "out": "finished/frame"}
    prism.solve(houses(200, 0), "price", pd.read_csv(tables["new"]), **options)
    runs = {name: dict(tables) for name in ("classification", "recipe", "frame")}
    runs["forecast"] = {"train": "data/sales.csv", "new": "data/sales-new.csv"}
    for name, run in runs.items():
        command(f"prism predict finished/{name} {run['new']} --out data/{name}-predicted.csv")
        run |= {"predicted": f"data/{name}-predicted.csv", "scores": prism.Result(f"finished/{name}").scores}
    runs["recipe"]["command"] = f"prism run {REGRESS} --recipe recipe.yaml"
    assert prism.Result("finished/classification").record["targets"][0]["adjustments"]
    return runs


def further_runs():
    """Runs that each need commands of their own."""
    related = "--related data/offers.csv"
    command(f"prism run {REGRESS} {related} --link offers.id=main.id --trials 1 --out further/related")
    command(f"prism run {REGRESS} --quantiles 0.1,0.9 --trials 2 --out further/quantiles")
    timed = f"prism run {REGRESS.replace('--budget 900', '--only lightgbm --only regularised-linear')}"
    command(f"{timed} --budget 30 --out further/timed")
    assert "Bagged(" in Path("further/timed/pipeline.py").read_text()
    runs = {}
    for name, options in {"related": related, "quantiles": "", "timed": "--explain"}.items():
        line = f"prism predict further/{name} data/houses-new.csv {options}".strip()
        command(f"{line} --out data/{name}-predicted.csv")
        runs[name] = {"predict": line, "predicted": f"data/{name}-predicted.csv"}
    runs["timed"]["extend"] = f"{timed} --budget 60 --out further/timed --resume"
    return runs


def estimators():
    """Each pickle, with what it predicted for the new houses."""
    table, new = pd.read_csv("data/houses.csv"), pd.read_csv("data/houses-new.csv")
    options, answers = {"id": "id", "trials": 3, "budget": 900, "threads": 1}, {}
    Path("estimators").mkdir()
    for kind, target in ((prism.PrismClassifier, "sold"), (prism.PrismRegressor, "price")):
        model = kind(**options).fit(table[list(new)], table[target])
        Path(f"estimators/{target}.pickle").write_bytes(pickle.dumps(model))
        answers[f"estimators/{target}.pickle"] = model.predict(new).tolist()
    return answers


def stopped_run(name, options, how, block="", **environment):
    """Stop a run in mid-round, once its journal has two trials and that block, and one more has ended."""
    line = f"prism run {options} --out stopped/{name}"
    journal = Path("stopped", name, ".prism-state/trials")
    process = subprocess.Popen(words(line), env=os.environ | environment, stdout=subprocess.DEVNULL)

    def held():
        return list(journal.glob("[!.]*.held"))

    def ready():
        entered = trial_files(journal)
        if len(entered) < 2 or not any(block.encode() in file.read_bytes() for file in entered) or not held():
            return False
        time.sleep(0.05)  # The last trial of a round is held only for a moment.
        return bool(held())

    while not ready():
        assert process.poll() is None, f"{name} ended before it could be stopped"
        time.sleep(0.005)
    process.send_signal(how)
    process.wait()
    assert how != signal.SIGKILL or held(), f"the round of {name} ended first"
    files = [*trial_files(journal), *held()]
    trials = [json.loads(np.load(file)["trial"].tobytes()) for file in files]
    return {
        "command": line,
        "trials": [
            {
                "blocks": [[block["name"], block["params"]] for block in trial["proposal"]["pipeline"]],
                **{key: trial[key] for key in ("status", "score", "seconds")},
            }
            for trial in trials
        ],
    }


def stopped_runs():
    runs = {}
    tasks = {"classification": f"{CLASSIFY} --trials 6", "forecast": f"{FORECAST} --trials 8"}
    for task, options in tasks.items():
        for name, how in ((f"{task}-ctrl-c", signal.SIGINT), (f"{task}-killed", signal.SIGKILL)):
            runs[name] = stopped_run(name, options, how)

    def answer(request):
        opening = request.body["messages"][0]["content"].partition("\n")[0]
        starts = "investigating" in opening and "area-per-room" not in request.text
        return WRITTEN_BLOCK if starts else "I have nothing to add."

    with LLM["ScriptedServer"](answer) as server:
        options = f"{REGRESS} --model scripted --trials 10"
        runs["llm-killed"] = stopped_run(
            "llm-killed", options, signal.SIGKILL, "area-per-room", **server.environment
        )
    return runs


def write_skill(name, description, code, **metadata):
    folder = Path("drafts", name)
    (folder / "scripts").mkdir(parents=True)
    lines = "\n".join(f'  {key}: "{value}"' for key, value in metadata.items())
    (folder / "SKILL.md").write_text(SKILL.format(name=name, description=description, metadata=lines))
    (folder / "scripts/block.py").write_text(code)


def home():
    """A user's data folder, with skills, a distiller's evidence, a record and settings."""
    own = {"PRISM_HOME": str(WORK / "home")}
    command("prism skills new my-product --stage features --skills drafts")
    description = Path("drafts/my-product/SKILL.md")
    description.write_text(re.sub(r"(?m)^  priority:.*", '  priority: "1"', description.read_text()))
    Path("drafts/my-product/cases.jsonl").write_text(json.dumps(CASE) + "\n")
    write_skill(
        "log-target",
        "Fit on the inverse hyperbolic sine of a skewed target.",
        OWN_LOG,
        stage="target",
        tasks="regression",
        challenges="skewed-target",
    )
    write_skill(
        "my-last-week",
        "Repeat the last seven values of each series.",
        LAST_WEEK,
        stage="model",
        tasks="forecasting",
        forecaster="true",
        cost="0.01",
    )
    skills = sorted(folder.name for folder in Path("drafts").iterdir())
    for name in skills:
        command(f"prism skills add drafts/{name} --replace", **own)
    Path("drafts/solution.py").write_text(NOTEBOOK)
    command("prism skills distill drafts/solution.py", **own)
    shutil.rmtree("drafts")
    assert "solution.py" in command("prism skills show lightgbm", **own)
    command("prism skills learn finished", **own)
    command("prism skills learn finished --out record.json")
    Path("home/config.toml").write_text("seed = 3\nthreads = 1\nno-values = true\n")
    return {"skills": skills, "case": CASE["action"]}


def benchmark():
    # Only a well-scored trajectory is exported, and the logarithm is easy to predict.
    table = houses(200, 0).drop(columns=["id", "sold"])
    table.assign(price=np.log(table["price"]).round(3)).to_csv("data/log-prices.csv", index=False)
    command("prism-bench make-task data/log-prices.csv --name houses --target price --out suite")
    run = "prism-bench run --data suite --subset mm --threads 1"
    command(f"{run} --solver lightgbm --out bench/lightgbm")
    answer = Path("bench/lightgbm/v2/houses/prediction.csv")
    code = f"open('prediction.csv', 'w').write({answer.read_text()!r})"
    step = LLM["call"]("python_executor", code=code, files_to_load=[], files_to_save=["prediction.csv"])
    with LLM["ScriptedServer"]([step, "Done."]) as server:
        command(f"{run} --solver tool-agent --model scripted --out bench/tool-agent", **server.environment)
    trajectories = [json.loads(line) for line in command("prism-bench export bench/tool-agent").splitlines()]
    assert trajectories
    return {
        "command": f"{run} --solver lightgbm",
        "rows": json.loads(command("prism-bench score bench/lightgbm --json")),
        "comparison": command("prism-bench compare bench/lightgbm bench/tool-agent --format csv"),
        "trajectories": trajectories,
        "reward": reward(answer, data="suite", task="houses", variant="mm"),
    }


def real_benchmark():
    folder, new = Path("tasks/houses"), houses(30, 1)
    folder.mkdir(parents=True)
    (folder / "task.json").write_text(json.dumps({"target": "price", "metric": "rmsle", "id_column": "id"}))
    tables = {"train": houses(200, 0), "test": new.drop(columns="price"), "truth": new[["id", "price"]]}
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    command("prism-bench run --suite real --data tasks --threads 1 --solver lightgbm --out bench/real")
    Path("peers.csv").write_text("task,metric,solver,budget,error\nhouses,rmsle,peer,60,0.5\n")
    compare = "prism-bench compare bench/real peers.csv:peer@60 --format csv"
    return {"compare": compare, "comparison": command(compare)}


def remove_private_paths():
    # A pickled named tuple holds the path of the standard library, for tracebacks only. A stand-in of the
    # same length leaves the pickle valid.
    python = os.fsencode(sys.base_prefix) + b"/lib/"
    for fit in Path().rglob("*.pickle"):
        fit.write_bytes(fit.read_bytes().replace(python, b"/lib/".rjust(len(python), b"_")))
    private = [os.fsencode(path) for path in (sys.prefix, Path(prism.__file__).parent, TESTS, Path.home())]
    for file in filter(Path.is_file, Path().rglob("*")):
        assert not any(path in file.read_bytes() for path in private), f"{file} holds a path of this machine"


def pack(archive):
    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with tarfile.open(archive, "w:xz") as tar:
        tar.add(".", filter=anonymous)


def main(archive):
    WORK.mkdir()
    os.chdir(WORK)
    # A shell's background job ignores Ctrl-C, and the runs would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name in [name for name in os.environ if name.startswith(("PRISM_", "OPENAI_", "AZURE_OPENAI_"))]:
        del os.environ[name]
    unkept = WORK / "unkept"
    os.environ.update(PRISM_HOME=str(unkept / "home"), PRISM_CACHE=str(unkept))
    os.environ.update(PRISM_EMBEDDER="none", PRISM_PRETRAINED="none")
    write_data()
    expected = {"finished": finished_runs(), "stopped": stopped_runs(), "home": home(), "bench": benchmark()}
    expected |= {"further": further_runs(), "estimators": estimators(), "real": real_benchmark()}
    Path("expected.json").write_text(json.dumps(expected, indent=1))
    shutil.rmtree(unkept)
    remove_private_paths()
    pack(archive)
    shutil.rmtree(WORK)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
