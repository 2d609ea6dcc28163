"""A made-up table, its description, and instructions about it."""

import numpy as np
import pandas as pd

DESCRIPTION = """\
Visits to a clinic.
age: Age of the patient in years
sbp: Systolic blood pressure in mmHg
bmi: Body mass index
ward: Number of the ward
smoker: Whether or not the patient smokes
region: Part of the country where the patient lives
pm25: Fine dust (<= 2.5 µm) at the home address
cost: Cost of the visit
"""
FILTERS = (
    "Keep the rows where the age of the patient is between 18 and 80 and the region is one of North, South "
    "or East, and retain rows with missing values."
)
FEATURES = (
    "Use only these features, in order: systolic blood pressure, region, body mass index and smoker. Treat "
    "systolic blood pressure and body mass index as numeric, and region and smoker as categorical."
)
STEPS = (
    "Impute the median for numeric features and the most frequent value for categorical ones. Apply a "
    "standard scaler to the numeric features and one-hot encode the categorical ones."
)
MODEL = "Train a Ridge model with random_state 7 to predict `cost`."
RECIPE = {
    "format": 1,
    "targets": ["cost"],
    "filters": [
        {"column": "age", "min": 18, "max": 80},
        {"column": "region", "values": ["North", "South", "East"]},
    ],
    "features": [
        {"kind": "numeric", "columns": ["sbp", "bmi"], "impute": "median", "scale": "standard"},
        {
            "kind": "categorical",
            "columns": ["region", "smoker"],
            "impute": "most_frequent",
            "encode": "one_hot",
        },
    ],
    "estimator": {"name": "Ridge"},
    "seed": 7,
}


def instructions(filters=FILTERS, features=FEATURES, steps=STEPS, model=MODEL, extra=""):
    return "\n\n".join([filters, features, steps, extra, model])


def visits(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "visit": [f"{number:04d}" for number in range(rows)],
            "age": rng.integers(12, 88, rows).astype(float),
            "sbp": rng.integers(95, 180, rows).astype(float),
            "bmi": rng.uniform(17, 39, rows).round(2),
            "ward": rng.integers(1, 5, rows),
            "smoker": rng.choice(["Yes", "No"], rows),
            "region": rng.choice(["North", "South", "East", "West"], rows, p=[0.3, 0.3, 0.3, 0.1]),
            "pm25": rng.uniform(0, 60, rows).round(1),
        }
    )
    table["cost"] = (
        3 * table.sbp + 9 * table.bmi + 80 * (table.smoker == "Yes") + rng.normal(0, 9, rows)
    ).round(2)
    for name in ("age", "bmi", "region"):
        table[name] = table[name].mask(rng.random(rows) < 0.06)
    return table


def by_scikit_learn(train, test, estimator, target="cost"):
    """RECIPE, written out with no help from the project."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    train = train[(train.age.between(18, 80) | train.age.isna()) & (train.region != "West")]
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["sbp", "bmi"]),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), encoder), ["region", "smoker"]),
    )
    return make_pipeline(columns, estimator).fit(train, train[target]).predict(test)
