"""Assemble a public estimator from its base classes, which each declare some of its parameters.

scikit-learn reads parameters from the signature of `__init__`. Writing that out, with its
docstring, would repeat each parameter in up to six estimators.
"""

import inspect
import re
from dataclasses import make_dataclass

_SECTION = re.compile(r"^(\w+)\n-+\n", re.MULTILINE)
_SECTIONS = ("Parameters", "Attributes", "Examples")


def is_ours(kind: type) -> bool:
    """Tell skevo's classes from scikit-learn's, and from a user's subclass."""
    return kind.__module__.startswith("skevo.")


def assemble(estimator: type) -> None:
    """Give it a keyword for each public class attribute, and its bases' numpydoc sections.

    It does not become a dataclass, since Dask tells those apart by their fields alone, and would
    mistake one fitted model for another.
    """
    root, *others = (kind for kind in estimator.__mro__[::-1] if is_ours(kind))
    parts = [*others, root]  # What all estimators share is the least of a reader's concerns.
    fields = [
        (name, annotation, vars(part)[name])
        for part in parts
        for name, annotation in inspect.get_annotations(part).items()
        if name in vars(part) and not name.startswith("_")
    ]
    estimator.__init__ = make_dataclass(estimator.__name__, fields, kw_only=True).__init__  # type: ignore[misc]
    docstrings = [_SECTION.split(inspect.cleandoc(part.__doc__ or "")) for part in parts]
    texts = [docstrings[-2][0].strip()]
    for name in _SECTIONS:
        if entries := [each[each.index(name) + 1].strip() for each in docstrings if name in each]:
            texts.append("\n".join([name, "-" * len(name), *entries]))
    estimator.__doc__ = "\n\n".join(texts) + "\n"
