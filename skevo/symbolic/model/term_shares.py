"""How much each term of a formula matters."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula, variable
from skevo.formulas.printing import to_text
from skevo.formulas.terms import terms_of, without_bounds
from skevo.kernels.arrays import Doubles
from skevo.symbolic.model.front import Entry


@np.errstate(all="ignore")
def term_shares(entry: Entry, texts: Sequence[str], inputs: Doubles) -> pd.DataFrame:
    """Tabulate the terms that vary, given a row of `inputs` for each of the formula's features."""
    places = {feature: variable(place) for place, feature in enumerate(entry.formula.variables)}

    def values(terms: list[Formula]) -> Doubles:
        return np.array([evaluate(term.substitute(places), inputs) for term in terms])

    core = without_bounds(entry.formula, [each.value for each in entry.constants])
    rounded = core.with_numbers(entry.rounded.numbers)  # The guards' numbers come last.
    each, shown = values(terms_of(core)), terms_of(rounded)
    is_defined = np.isfinite(values([core])[0])
    if not np.isfinite(each[:, is_defined]).all():  # A factor is negative, so has no logarithm.
        each, shown = values([core]), [rounded]
    centred = each[:, is_defined] - each[:, is_defined].mean(axis=1, keepdims=True)
    whole = centred.sum(axis=0) / np.abs(centred).max(initial=0.0)
    table = pd.DataFrame(
        {
            "term": [to_text(term, texts) for term in shown],
            "share": centred @ whole / (centred.sum(axis=0) @ whole),
            "spread": np.hypot.reduce(centred, axis=1) / np.sqrt(centred.shape[1]),
        }
    )
    table = table[[bool(term.variables) for term in shown]]
    return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)
