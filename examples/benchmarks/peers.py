"""Other libraries' models, at their defaults, made to take a table with text, gaps and dates."""

import pandas as pd
from sklearn import ensemble
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler


def numbers_and_categories(X):
    """A date becomes its days, its weekday and its day of the year. A gap in text is a category."""
    columns = {}
    for name, column in pd.DataFrame(X).rename(columns=str).items():
        if pd.api.types.is_datetime64_any_dtype(column):
            columns[f"{name}: days"] = (column - pd.Timestamp(0)).dt.days
            columns[f"{name}: weekday"] = column.dt.day_name().astype("category")
            columns[f"{name}: day of the year"] = column.dt.day_of_year
        elif pd.api.types.is_numeric_dtype(column):
            columns[name] = column
        else:
            columns[name] = column.fillna("missing").astype(str).astype("category")
    return pd.DataFrame(columns)


def prepared(*steps):
    return make_pipeline(FunctionTransformer(numbers_and_categories), *steps)


def linear(kind):
    columns = make_column_transformer(
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            make_column_selector(dtype_include="category"),
        ),
        remainder=make_pipeline(
            SimpleImputer(strategy="median", add_indicator=True), StandardScaler()
        ),
    )
    models = {"Regressor": RidgeCV(), "Classifier": LogisticRegression(max_iter=1000)}
    return prepared(columns, models[kind])


def boosting(kind="Regressor", **parameters):
    return prepared(getattr(ensemble, f"HistGradientBoosting{kind}")(**parameters))


def catboost(kind="Regressor", **parameters):
    """It comes bare, as it must be told its `cat_features`."""
    import catboost

    model = getattr(catboost, f"CatBoost{kind}")
    return model(thread_count=1, silent=True, allow_writing_files=False, **parameters)
