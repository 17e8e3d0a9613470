"""A problem over networks as researchers define it: inputs, outputs and a fitness."""

from skevo.search.fitness import BaseProblem
from skevo.search.network import Network


class NetworkProblem(BaseProblem[Network]):
    """Subclass this, set `n_inputs` and write `fitness(self, network)`.

    The fitness may have any sign and scale. Inputs are best scaled to about -1 to 1.

    Attributes
    ----------
    n_inputs : int
        The bias is not among them.
    n_outputs : int, default=1
    output_activation : str, default="logistic"
        "logistic" gives outputs from 0 to 1, "step" from -1 to 1, and "identity" any number.
        The other names of `NEAT(activations=...)` work too.
    target : float or None, default=None
        A run is solved, and stops, at this fitness or a better one.
    maximise : bool, default=True
        Whether a higher fitness is better. A fitness of NaN is the worst.
    """

    n_inputs: int
    n_outputs: int = 1
    output_activation: str = "logistic"
