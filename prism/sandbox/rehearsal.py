"""Inside a sandbox: use the libraries once in the server, on a made-up table.

scikit-learn and pandas import some modules and fill some caches only at first use, which each child would
otherwise pay for. Nothing here may start an OpenMP pool, so no model is fitted.
"""

from __future__ import annotations

import io

from .codec import decode, encode


def rehearse() -> None:
    import pandas as pd
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    table = pd.DataFrame({"number": [1.0, 2.0, None], "word": pd.Series(["a", "b", None], dtype=object)})
    table = decode(io.BytesIO(b"".join(encode(table)))).astype({"word": "category"})
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    encoder = make_column_transformer((numbers, ["number"]), (OneHotEncoder(), ["word"]))
    encoder.fit(table).transform(table)
