"""Write a model as C99 that needs only the standard library."""

import math
import re
from collections.abc import Mapping, Sequence

from skevo.exports.c_library import c_array, helpers_called_by
from skevo.exports.c_networks import Networks
from skevo.exports.features import variables_of, write_features
from skevo.exports.language import Language, Match, Verbatim, plain_labels, written
from skevo.exports.predictor import Predictor
from skevo.formulas.formula import Formula
from skevo.formulas.functions import Function
from skevo.formulas.printing import ARITHMETIC, ATOM, Code, template_of
from skevo.tables.table import Column, Table

# These are NumPy's functions that C spells otherwise.
_SPELLINGS = {"abs": "fabs", "power": "pow", "arctan": "atan", "arcsin": "asin", "arcsinh": "asinh"}
_MEANINGS = {
    "numbers": "a number, or NAN",
    "categories": "text in UTF-8, or NULL",
    "dates": "seconds since 1970-01-01 00:00, or NAN",
    "durations": "seconds, or NAN",
    "nothing": "ignored",
}

_REGRESSOR = """\
double predict({parameters})
{{
{body}    return {results[0]};
}}
"""

_SEVERAL_OUTPUTS = """\
/* Write the outputs to y. */
void predict({leading}double *y)
{{
{body}}}
"""

_CLASSIFIER = """\
const char *const classes[{n_classes}] = {{{names}}};
static const int order[] = {{{order}}};

/* Write to y the log-odds of each class in order but the last, against those after it. */
void log_odds({leading}double *y)
{{
{body}}}

static void scores({leading}double *y)
{{
    double odds[{n_classes} - 1];
    log_odds({arguments}odds);
    log_chances(odds, order, {n_classes}, y);
}}

/* Write {scores} to y. */
void decision_function({leading}double *y)
{{
    {decision}({arguments}y);
}}

/* Write the probability of each of the {n_classes} classes to p. */
void predict_proba({leading}double *p)
{{
    scores({arguments}p);
    for (int i = 0; i < {n_classes}; i++) p[i] = exp(p[i]);
}}

/* Give {result}. */
double predict({parameters})
{{
{labels}    double y[{n_classes}];
    scores({arguments}y);
    return {chosen};
}}
"""


def c_source(predictor: Predictor) -> str:
    """Write a file that defines `predict`, and a classifier's other methods."""
    c = _C(predictor.table)
    outputs = c.outputs(predictor)
    results = [
        f"isfinite({name}) ? {name} : {c.number(fallback)}"
        for name, fallback in zip(outputs, predictor.fallbacks, strict=True)
    ]
    if predictor.classes is not None or len(outputs) > 1:
        c.statements += [f"y[{at}] = {result};" for at, result in enumerate(results)]
    unread = [f"(void){name};" for at, name in enumerate(c.arguments) if at not in c.read]
    body = "".join(f"    {statement}\n" for statement in unread + c.statements)
    columns = list(zip(predictor.table.columns, c.arguments, strict=True))
    declared = [
        ("const char *" if each.holds == "categories" or each.held_text else "double ") + n
        for each, n in columns
    ]
    if predictor.classes is not None:
        functions = _classifier(c, predictor, declared, body)
    elif len(outputs) > 1:
        functions = _SEVERAL_OUTPUTS.format(leading=_listed([*declared, ""]), body=body)
    else:
        functions = _REGRESSOR.format(parameters=_listed(declared), body=body, results=results)
    code = "\n".join([*c.definitions, functions])
    legend = "".join(f" *   {name}: {_meaning(column)}\n" for column, name in columns)
    header = f"/* A model fitted by skevo. Its arguments are the columns of fit:\n{legend} */\n"
    headers = "#include <math.h>\n#include <string.h>\n"
    return "\n".join([header + headers, *helpers_called_by(code), code])


def _classifier(c: "_C", predictor: Predictor, declared: list[str], body: str) -> str:
    labels, is_binary = plain_labels(predictor.classes), len(predictor.order) == 2
    are_numbers = all(not isinstance(each, str) and float(each) == each for each in labels)
    numbers = ", ".join(map(c.number, labels)) if are_numbers else ""
    best = f"first_greatest(y, {len(labels)})"
    return _CLASSIFIER.format(
        n_classes=len(labels),
        names=", ".join(_string(c.checked(str(each))) for each in labels),
        scores="the log-odds of the second class" if is_binary else "each log-probability",
        result="the likeliest class" if are_numbers else "the likeliest class's index in classes",
        parameters=_listed(declared),
        leading=_listed([*declared, ""]),
        arguments="".join(f"{name}, " for name in c.arguments),
        decision="log_odds" if is_binary else "scores",
        order=", ".join(map(str, predictor.order)),
        body=body,
        labels=numbers and f"    static const double labels[] = {{{numbers}}};\n",
        chosen=f"labels[{best}]" if are_numbers else best,
    )


class _C(Language):
    """Collects the statements of one function, and the tables that stand before it.

    An argument's name ends in an underscore and a feature's begins with `x_`, so that neither can
    be a keyword, a macro or one of the file's own names.
    """

    title = "C"
    infix = ARITHMETIC
    clip = "minimum(maximum({0}, {1}), {2})"

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.statements: list[str] = []
        self.definitions: list[str] = []
        self.read: set[int] = set()
        self.arguments = [f"{word}_" for word in _words([each.name for each in table.columns])]

    def outputs(self, predictor: Predictor) -> list[str]:
        """Write the statements, and give the variable that holds each output."""
        outputs = [f"y{at}" for at in range(len(predictor.fallbacks))]
        if predictor.is_network:
            networks = Networks(self, self.statements)
            networks.compute(predictor, outputs)
            self.definitions += networks.definitions()
            return outputs
        features = write_features(self, predictor.features, variables_of(predictor.steps))
        labels = [self.table.features[predictor.features[at]].label for at in features]
        inputs = {at: f"x_{word}" for at, word in zip(features, _words(labels), strict=True)}
        for at, (formula, _) in features.items():
            self._assign(inputs[at], self.write(formula, self.names))
        for name, step in zip(outputs, predictor.steps, strict=True):
            self._assign(name, self.write(step, inputs))
        return outputs

    def number(self, value: float) -> str:
        return repr(float(value)).replace("inf", "INFINITY").replace("nan", "NAN")

    def template(self, function: Function) -> str:
        if isinstance(function, Verbatim) or function.body:
            return function.value
        return template_of(function.value, lambda name: _SPELLINGS.get(name, name))

    def keep(self, code: Code) -> Code:
        if re.fullmatch(r"[-\w.]+", code[0]):
            return code
        name = f"t{len(self.statements)}"
        self._assign(name, code)
        return name, ATOM

    def cell(self, position: int) -> str:
        self.read.add(position)
        return self.arguments[position]

    def date(self, position: int) -> dict[str, Formula]:
        return {"instant": self.leaf(self.cell(position))}

    def missing(self, position: int) -> str:
        return f"(isnan({self.cell(position)}) ? 1.0 : 0.0)"

    def filled(self, position: int, value: Formula, fill: float) -> Formula:
        return written("fill_gap({0}, {1})", value, fill)

    def look_up(self, key: str, values: Mapping[float, float]) -> str:
        if len(values) == 1:
            [(only, value)] = values.items()
            return f"({key} == {self.number(only)} ? {self.number(value)} : 0.0)"
        rows = [f"{{{self.number(each)}, {self.number(values[each])}}}" for each in sorted(values)]
        return f"look_up({key}, {self._table('struct pair', rows)}, {len(rows)})"

    def look_up_text(self, position: int, match: Match, values: Mapping[str, float]) -> str:
        cell = self.cell(position)
        if len(values) == 1:
            [(only, value)] = values.items()
            return f"(compare({cell}, {match.name}, {_string(only)}) ? 0.0 : {self.number(value)})"
        rows = [f"{{{_string(each)}, {self.number(values[each])}}}" for each in sorted(values)]
        table = self._table("struct category", rows)
        return f"look_up_text({cell}, {match.name}, {table}, {len(rows)})"

    def stairs(self, key: str, edges: Sequence[float], values: Sequence[float]) -> str:
        pairs = zip([-math.inf, *edges], values, strict=True)
        rows = [f"{{{self.number(edge)}, {self.number(value)}}}" for edge, value in pairs]
        return f"stair({key}, {self._table('struct pair', rows)}, {len(rows)})->value"

    def _assign(self, name: str, code: Code) -> None:
        self.statements.append(f"const double {name} = {code[0]};")

    def _table(self, kind: str, rows: list[str]) -> str:
        name = f"table{len(self.definitions)}"
        self.definitions.append(c_array(kind, name, rows))
        return name


def _words(texts: Sequence[str]) -> list[str]:
    """Make distinct words of ASCII that begin with a letter and do not end in an underscore."""
    words: dict[str, None] = {}
    for at, text in enumerate(texts):
        word = "_".join(re.findall("[A-Za-z0-9]+", text))[:40].rstrip("_")
        word = word if word[:1].isalpha() else f"x{word or at}"
        while word in words:
            word += f"_{at}"
        words[word] = None
    return list(words)


def _string(text: str) -> str:
    """Write a literal that holds no comment mark and no trigraph, so it may stand in a comment."""
    codes = text.encode(errors="backslashreplace")
    is_plain = [32 <= code < 127 and chr(code) not in '"\\?*' for code in range(256)]
    return '"' + "".join(chr(c) if is_plain[c] else f"\\{c:03o}" for c in codes) + '"'


def _meaning(column: Column) -> str:
    meaning = _MEANINGS[column.holds].replace("00:00", "00:00 UTC" if column.zone else "00:00")
    return f"{_string(column.name)}, {meaning}"


def _listed(parameters: list[str]) -> str:
    is_short = sum(map(len, parameters)) < 60
    return ", ".join(parameters) if is_short else "\n    " + ",\n    ".join(parameters)
