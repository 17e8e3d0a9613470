"""Pictures of NEAT: a network, and the species of a fit or of a search."""

from typing import TYPE_CHECKING

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from skevo.kernels.arrays import Doubles
from skevo.plotting.canvas import axes_or_new
from skevo.search import Network, Result

if TYPE_CHECKING:
    from skevo.neat.estimator import NEATEstimator

# These limits are rules of thumb, for what a figure of the default size can show.
_MOST_NODES = 20  # No more inputs than this are drawn, and no more hidden nodes.
_MOST_LABELLED_LINKS = 20  # A network with more links has no weights written on it.
_LONGEST_NAME = 24  # A longer name is cut short.
_POSITIVE, _NEGATIVE = "tab:blue", "tab:red"
_MARKERS = {"logistic": "o", "step": "s", "bump": "^", "relu": "D", "ramp": "v", "identity": "h"}


def plot_network(model: "NEATEstimator | Network | Result", ax: Axes | None = None) -> Axes:
    """Draw the network, from its inputs on the left to its outputs on the right.

    A link's colour is its weight's sign, and its width the weight's size. The weights of a small
    network are written out. Of a large one, only the strongest nodes are drawn, as the title says.

    Parameters
    ----------
    model : fitted NEAT estimator, a Network, or a Result of `evolve`
        Of a result, the best network is drawn.
    ax : matplotlib Axes, default=None
        Where to draw; None makes a new figure.

    Returns
    -------
    matplotlib Axes
    """
    found = model.best if isinstance(model, Result) else model
    network = found if isinstance(found, Network) else found._alone.network_
    ax = axes_or_new(ax, 8, 5.5)
    nodes, links = _strongest(network.nodes, network.links)
    places = _lay_out(nodes, links)
    ends = np.stack([places.loc[links[end]] for end in ("source_node", "target_node")], axis=1)
    _draw_links(ax, links, ends, outputs=nodes.index[nodes["kind"] == "output"])
    if len(links) <= _MOST_LABELLED_LINKS:
        _write_weights(ax, links["weight"], ends, places.to_numpy())
    _draw_nodes(ax, nodes, places)
    part = f"The strongest nodes, with {len(links)} of " if len(links) < network.complexity else ""
    ax.set_title(f"{part}{network.complexity:,} links")
    ax.set(xlim=(-0.3, 1.08), ylim=(-0.02, 1.02))
    ax.set_axis_off()
    return ax


def plot_species(model: "NEATEstimator | Result", ax: Axes | None = None) -> Axes:
    """Draw the size of each species over the generations, as a band, and their number as a line.

    Parameters
    ----------
    model : fitted NEAT estimator, or a Result of `evolve` with NEAT
        If an ensemble has several members, the first is drawn.
    ax : matplotlib Axes, default=None
        Where to draw; None makes a new figure.

    Returns
    -------
    matplotlib Axes
    """
    sizes = (
        model.species_sizes
        if isinstance(model, Result)
        else model._alone.species_sizes_.query("run == 0")
    )
    if sizes.empty:
        raise ValueError("Only NEAT has species.")
    ax = axes_or_new(ax)
    counts = sizes.groupby("generation").size()
    species = np.repeat(sizes["species"].to_numpy(), sizes["size"]).reshape(len(counts), -1)
    extent = -0.5, len(counts) - 0.5, 0, species.shape[1]
    colours = plt.get_cmap("tab20")(species.T % 20, alpha=0.75)
    ax.imshow(colours, extent=extent, origin="lower", aspect="auto", interpolation="nearest")
    ax.plot(counts, color="black", label="number of species")
    ax.set(xlabel="generation", ylabel="genomes, by species")
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.legend(loc="upper right")
    return ax


def _strongest(nodes: pd.DataFrame, links: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Keep the nodes with the heaviest paths to the outputs, and the links among them."""
    is_output = nodes["kind"] == "output"
    strength = is_output.to_numpy(float, copy=True)
    size, is_hidden = links["weight"].abs(), (nodes["kind"] == "hidden").to_numpy()
    shares = size / size.groupby(links["target_node"]).transform("sum")
    paths = zip(links["source_node"], links["target_node"], shares, strict=True)
    for source, target, share in reversed(list(paths)):
        if is_hidden[source] and is_hidden[target]:
            # A rule is drawn only with all of its thresholds, however little each adds alone.
            strength[source] = max(strength[source], strength[target])
        else:
            strength[source] += share * strength[target]
    ranks = pd.Series(strength).groupby(nodes["kind"]).rank(method="max", ascending=False)
    kept = nodes[(ranks <= _MOST_NODES) | is_output]
    return kept, links[
        links["source_node"].isin(kept.index) & links["target_node"].isin(kept.index)
    ]


def _lay_out(nodes: pd.DataFrame, links: pd.DataFrame) -> pd.DataFrame:
    """Place each node in the unit square, one column to the right of all that it reads."""
    layer = (nodes["kind"] != "input").astype(int)
    for source, target in zip(links["source_node"], links["target_node"], strict=True):
        layer[target] = max(layer[target], layer[source] + 1)
    is_output = nodes["kind"] == "output"
    layer[is_output] = layer[~is_output].to_numpy().max(initial=0) + 1
    columns = layer.groupby(layer)
    # Hidden columns are shifted in turn, so that no link runs straight through a node.
    shift = np.where(nodes["kind"] == "hidden", 0.35 + 0.3 * (layer % 2), 0.5)
    height = 1 - (columns.cumcount() + shift) / columns.transform("size")
    return pd.DataFrame({"x": layer / layer.iloc[-1], "y": height})


def _draw_links(ax: Axes, links: pd.DataFrame, ends: Doubles, outputs: pd.Index) -> None:
    # Weights into the output are in the target's units, so they have a scale of their own.
    size = links["weight"].abs()
    size /= size.groupby(links["target_node"].isin(outputs)).transform("max")
    colours = np.where(links["weight"] > 0, _POSITIVE, _NEGATIVE).tolist()
    widths = (0.4 + 2.6 * size).tolist()
    ax.add_collection(LineCollection(list(ends), colors=colours, linewidths=widths, alpha=0.55))


def _write_weights(ax: Axes, weights: pd.Series, ends: Doubles, taken: Doubles) -> None:
    """Put each weight where its link is farthest from the nodes and from the weights before."""
    along = np.linspace(0.12, 0.8, 18)[:, None]
    box = {"facecolor": "white", "edgecolor": "none", "pad": 0.8, "alpha": 0.85}
    for weight, (start, end) in zip(weights, ends, strict=True):
        spots = start + along * (end - start)
        room = np.abs((spots[:, None] - taken) / (2.2, 1)).max(axis=2).min(axis=1)
        x, y = spots[np.minimum(room, 0.06).argmax()]
        colour = _POSITIVE if weight > 0 else _NEGATIVE
        ax.text(x, y, f"{weight:.3g}", c=colour, size=7, ha="center", va="center", bbox=box)
        taken = np.vstack([taken, (x, y)])


def _draw_nodes(ax: Axes, nodes: pd.DataFrame, places: pd.DataFrame) -> None:
    legend = [
        Line2D([], [], color=_POSITIVE, label="positive"),
        Line2D([], [], color=_NEGATIVE, label="negative"),
    ]
    hidden = nodes["kind"] == "hidden"
    ax.plot(*places[~hidden].T.to_numpy(), "o", color="black")
    for activation, group in places[hidden].groupby(nodes["activation"]):
        style = _MARKERS.get(str(activation), "o")
        legend += ax.plot(
            *group.T.to_numpy(), style, c="black", mfc="white", ms=8, label=activation
        )
    for name, (x, y) in zip(nodes["name"][~hidden], places[~hidden].to_numpy(), strict=True):
        text = " ".join(name.split())
        text = text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"
        side, offset = ("left", 0.02) if x else ("right", -0.02)
        ax.text(x + offset, y, text, ha=side, va="center", size=8, parse_math=False, usetex=False)
    options = {"ncols": len(legend), "frameon": False, "fontsize": 8}
    ax.legend(handles=legend, loc="upper center", bbox_to_anchor=(0.5, 0), **options)
