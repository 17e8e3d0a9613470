"""The progress bar of a long run."""

import warnings
from typing import Any


def progress_bar(**options: Any) -> Any:
    """A tqdm bar: a widget in a notebook that has ipywidgets, and otherwise text."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")
        from tqdm.auto import tqdm

    return tqdm(**options)
