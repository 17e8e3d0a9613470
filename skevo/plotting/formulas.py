"""A formula as a tree, its terms, and the front that it was chosen from."""

from itertools import count
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from skevo.formulas.formula import Formula, call
from skevo.formulas.terms import negated
from skevo.plotting.canvas import axes_or_new, scale_for
from skevo.symbolic.estimator import TreeEstimator
from skevo.trees.text import Tree

_SIGNS = {"add": "+", "mul": "\N{MULTIPLICATION SIGN}", "div": "\N{DIVISION SIGN}", "pow": "^"}
_SIGNS |= dict.fromkeys(("sub", "neg"), "\N{MINUS SIGN}")
_LONGEST_LABEL, _LONGEST_TERM = 28, 70
_INCHES_PER_LEAF, _INCHES_PER_LEVEL = 0.24, 0.6


def plot_formula(model: TreeEstimator | Tree, ax: Axes | None = None) -> Axes:
    """Draw a formula as a tree, with the root on the left and operands from top to bottom.

    Parameters
    ----------
    model : fitted PORTS or SGP estimator, or a Tree such as `evolve(...).best`
    ax : matplotlib Axes, optional
        By default, a new figure that is large enough for the tree.

    Returns
    -------
    matplotlib Axes
    """
    tree = model if isinstance(model, Tree) else _as_tree(model)
    n_leaves = sum(not part.children for part in tree.walk())
    ax = axes_or_new(ax, 2.5 + _INCHES_PER_LEVEL * tree.depth, 0.6 + _INCHES_PER_LEAF * n_leaves)
    points_per_leaf = 72 * ax.bbox.height / ax.figure.dpi / n_leaves
    leaves = count()

    def draw(part: Tree, level: int) -> float:
        rows = [draw(child, level + 1) for child in part.children]
        row = (rows[0] + rows[-1]) / 2 if rows else next(leaves)
        for end in rows:
            ax.plot([level, level, level + 1], [row, end, end], color="0.65", linewidth=1)
        box = {"boxstyle": "round,pad=0.2", "color": "#d6e4f5" if rows else "#fbe9cf"}
        label = _shortened(part.symbol, _LONGEST_LABEL)
        style: Any = {"fontsize": min(10, 0.72 * points_per_leaf), "bbox": box, "parse_math": False}
        ax.text(level, row, label, ha="center" if rows else "left", va="center", **style)
        return row

    draw(tree, 0)
    ax.set(xlim=(-0.5, tree.depth + 1.5), ylim=(n_leaves - 0.3, -0.7))
    ax.set_axis_off()
    return ax


def _as_tree(model: TreeEstimator) -> Tree:
    """A run of sums, or of products, is one node."""
    features, entry = model._table.features, model._front.entry

    def convert(part: Formula) -> Tree:
        if part.operator == "variable":
            return Tree(" ".join(features[int(part.value)].label.split()))
        if part.operator == "number":
            return Tree(f"{part.value:.15g}")
        if part.operator == "sub":
            part = call("add", part.operands[0], negated(part.operands[1]))
        sign = _SIGNS.get(part.operator, part.operator)
        first, *others = map(convert, part.operands)
        is_run = part.operator in ("add", "mul") and first.symbol == sign and first.children
        return Tree(sign, (*(first.children if is_run else [first]), *others))

    return convert(entry.rounded)


def plot_terms(model: TreeEstimator, X: Any, ax: Axes | None = None) -> Axes:
    """Draw each term's share of the formula's variance, as `model.terms(X)` gives it.

    Parameters
    ----------
    model : fitted PORTS or SGP estimator
    X : array-like or data frame of shape (n_samples, n_features)
    ax : matplotlib Axes, optional
        By default, a new figure that is large enough for the terms.

    Returns
    -------
    matplotlib Axes
    """
    terms = model._alone.terms(X)
    ax = axes_or_new(ax, 9.0, 1.0 + _INCHES_PER_LEAF * len(terms))
    ax.bar_label(ax.barh(terms.index, terms.share), fmt="{:.1%}", padding=3, fontsize=8)
    labels = [_shortened(term, _LONGEST_TERM) for term in terms.term]
    ax.set_yticks(terms.index, labels, fontsize=9, parse_math=False)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="share of the variance", ylim=(len(terms), -1), xmargin=0.15)
    return ax


def _shortened(text: str, longest: int) -> str:
    return text[: longest - 1] + "…" if len(text) > longest else text


def plot_front(model: TreeEstimator, ax: Axes | None = None) -> Axes:
    """Draw the training loss of the best formula of each size, and mark the chosen one.

    Parameters
    ----------
    model : fitted PORTS or SGP estimator
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes
    """
    front = model._alone.pareto_front_
    chosen = front[front.chosen]
    ax = axes_or_new(ax)
    ax.plot(front.complexity, front.loss, "o-", markersize=4, drawstyle="steps-post")
    ax.plot(chosen.complexity, chosen.loss, "*", markersize=14, label="chosen")
    ax.set(xlabel="complexity", ylabel="training loss", yscale=scale_for(front.loss))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend()
    return ax
