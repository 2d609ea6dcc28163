"""Write `intervals.csv`."""

from __future__ import annotations

import pandas as pd

from prism.data.outputs import prediction_table
from prism.export.delivery import Delivery
from prism.run.folder import INTERVALS
from prism.runtime.reading import write_table


def write_intervals(delivery: Delivery) -> dict[str, pd.DataFrame]:
    """Return the bounds of each target whose ensembler gives any."""
    data, found = delivery.data, {}
    if data.rows is None or data.X_new is None:
        return {}
    for name, ensemble in delivery.ensembles.items():
        task, predicted = ensemble.task, delivery.results[name][1]
        if (
            bounds := task.ensembler.intervals(task, ensemble.predictions, data.X_new, predicted)
        ) is not None:
            found[name] = bounds
    if any(bounds.shape[1] > 1 for bounds in found.values()):
        table = prediction_table(data.rows, data.schema, delivery.results)
        columns = [bounds.drop(columns="value").add_prefix(f"{name}_") for name, bounds in found.items()]
        write_table(pd.concat([table, *columns], axis=1), delivery.run.folder / INTERVALS)
    elif found:
        delivery.run.note("There are no intervals, because there is too little backtest to make them from.")
    return found
