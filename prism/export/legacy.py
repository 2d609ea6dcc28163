"""Scripts of PRISM's first release, in run folders that must still predict.

Their saved fits load as they are. To fit again or to postprocess, such a script gets a few lines that give it
the names that the jobs in `prism.runtime.script_jobs` use.
"""

SEARCH = """
ENSEMBLES = {ensemble.target["name"]: ensemble for ensemble in plan()}
CONTEXT = {name: ensemble.ctx for name, ensemble in ENSEMBLES.items()}

def Training(X, y, weight, *later_fields):
    return X, y, weight

class OldShare:
    def __init__(self, ensemble, share):
        self.ensemble, self.share = ensemble, share

    def fit(self, data, ctx):
        self.predict = fit_share(self.ensemble, self.share, *data).predict

class OldEnsemble:
    def __init__(self, ensemble):
        self.members = [OldShare(ensemble, share) for share in ensemble.shares]
        self.weights = [share.weight for share in ensemble.shares]

def plan():
    return {name: OldEnsemble(ensemble) for name, ensemble in ENSEMBLES.items()}

def postprocess(target, predictions):
    for step, state in ENSEMBLES[target].adjustments:
        predictions = adjust(step, state, CONTEXT[target], predictions)
    return predictions
"""
# By the last line of the script.
ADAPTERS = {"    command_line(LAYOUT, plan())": SEARCH, "    run_recipe(LAYOUT, fit)": "\nfit_table = fit\n"}


def upgraded(script: str) -> str:
    return script + ADAPTERS.get(script.rstrip().rpartition("\n")[2], "")
