"""Every challenge the profiler can name, with the words that retrieval searches for.

The wording is fixed, so that its embeddings can be cached and a warm run loads no embedder.
"""

CHALLENGES: dict[str, str] = {
    # The target
    "skewed-target": "the regression target is skewed, with a long tail",
    "target-outliers": "the target has a few extreme outliers",
    "zero-inflated": "the target is zero in a large share of rows",
    "discrete-target": "the numeric target takes only a few distinct values, such as ratings or counts",
    "bounded-target": "the target is a share or a score that stays between fixed bounds",
    "class-imbalance": "the classes are imbalanced and the minority class is easily ignored",
    "rare-classes": "some classes have only a handful of rows",
    "many-classes": "the target has many classes",
    "ordered-classes": "the class labels are ordered levels",
    # The columns
    "categoricals": "the table has categorical columns",
    "high-cardinality": "a categorical column has very many distinct values",
    "rare-categories": "many categories are seen only once or twice, or only in the test rows",
    "messy-categories": "the same category is spelled in several ways",
    "coded-categories": "integer columns look like category codes",
    "structured-strings": "strings hold parts, such as embedded numbers, codes, lists or clock times",
    "text-columns": "some columns hold free text",
    "dates": "some columns hold dates or timestamps",
    "coordinates": "columns hold latitude and longitude",
    "missing-values": "feature values are missing",
    "informative-missingness": "whether a value is missing predicts the target",
    "sentinel-values": "placeholder numbers such as -999 stand for missing values",
    "skewed-features": "numeric features are heavily skewed",
    "feature-outliers": "numeric features have extreme outliers",
    "many-amounts": "many numeric columns are amounts, whose ratios and differences may matter more",
    "sparse-features": "most feature values are zero",
    "correlated-features": "numeric features are redundant or strongly correlated",
    # The table
    "tiny-data": "there are very few training rows, so models overfit and scores are noisy",
    "wide-data": "there are many columns for the number of rows",
    "large-data": "there are very many rows, so training time matters",
    "duplicate-rows": "rows are repeated",
    "groups": "many rows belong to the same entity, such as a customer",
    "suspected-leak": "one column gives the target away",
    "train-test-shift": "the test rows are distributed differently from the training rows",
    "later-rows": "the rows to predict come later in time than the training rows",
    # Related tables
    "child-rows": "a related table has many rows, such as transactions, for each row to predict",
    "timed-events": "the rows of a related table are events with times, which form a history",
    "child-categories": "the rows of a related table have types or categories",
    "child-text": "the rows of a related table hold free text",
    # Time series
    "trend": "the series has a trend that must be extrapolated",
    "seasonality": "the series repeats a seasonal pattern",
    "random-walk": "the series wanders like a random walk, so the last value matters most",
    "level-shift": "the level of the series changed abruptly",
    "intermittent": "the series is intermittent, with many zero periods",
    "time-gaps": "timestamps are irregular or have gaps",
    "many-series": "there are many related series, one per entity",
    "short-series": "the series have little history",
    "long-horizon": "the forecast horizon is long compared with the history",
    "known-future": "some features are known for the times to be forecast",
    "event-table": "many rows share a timestamp and each is predicted from its own features",
}
