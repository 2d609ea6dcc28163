"""Which stage of a solution a passage belongs to."""

from __future__ import annotations

from skills_kb.distill.notebook import Passage
from skills_kb.distill.signature import Signature

# The first stage that matches wins, so the more telling signs come first. None is a passage that only
# loads, prints or draws.
SIGNS: tuple[tuple[str | None, str], ...] = (
    (None, "plt,sns,px,plotly,iplot,imshow,cv2"),
    ("ensemble", "Voting*(),Stacking*(),gmean() | blend*,ensemble*,stacker | *pred* op:+ op:* *sub*"),
    ("model", "*Classifier(),*Regressor(),*Regression(),Ridge*(),Lasso*(),ElasticNet*(),SVC(),SVR()"),
    (
        "model",
        "lgb,xgb,lightgbm,xgboost train(),cv() | Sequential(),Prophet(),*ARIMA*(),ExponentialSmoothing()",
    ),
    ("validation", "*KFold(),*Split(),train_test_split(),cross_val*()"),
    ("rows", "SMOTE*(),*Sampler(),fit_resample(),drop_duplicates(),compute_*_weight() | sample() frac="),
    ("postprocess", "*pred*,sub,submission clip(),round(),where(),rank(),threshold*,calibrat*"),
    ("target", "y,y_*,*target* log1p(),log(),boxcox*(),sqrt()"),
    ("features", "groupby() transform(),agg(),shift(),rolling(),cumsum(),cumcount(),diff(),merge(),map()"),
    (
        "features",
        "*Vectorizer(),*Encoder(),PCA(),*SVD(),KMeans(),Polynomial*(),Select*(),get_dummies(),factorize()",
    ),
    ("features", "cut(),qcut(),rolling(),ewm() | dt year,month,hour,dayofweek | str extract(),split(),len()"),
    ("clean", "fillna(),dropna(),interpolate(),*Imputer(),*Scaler(),clip(),to_numeric() | replace() nan"),
    ("features", "assign() | df*,*_df,train*,data*,x op:/,op:*,op:-,apply(),map() !print() !shape"),
)
SIGNATURES = [(stage, Signature(text)) for stage, text in SIGNS]


def stage_of(passage: Passage) -> str | None:
    found = (stage for stage, sign in SIGNATURES if sign.find(passage.statements, passage.facts) is not None)
    return next(found, None)
