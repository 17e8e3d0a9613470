"""The two tree regressors."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

from skevo.formulas.functions import DEFAULT_FUNCTIONS, PAPER_FUNCTIONS
from skevo.search.methods import PORTS, SGP
from skevo.symbolic.estimator import TreeRegressor

_PUBLISHED = {
    "population_size": 500,
    "generations": 100,
    "function_set": PAPER_FUNCTIONS,
    "max_size": 1000,
    "max_depth": 15,
    "tournament_size": 4,
    "loss": "absolute_error",
    "least_squares": False,
    "constant_steps": 0,
    "parsimony": 0.0,
    "mutant_share": 0.0,
    "restart_after": None,
}

_DOCSTRING = """{summary}

    It finds a short formula of the table's columns, in their own names and units. Use
    :meth:`published` for the algorithm and settings of the PORTS paper.

    Parameters
    ----------
    population_size : int, default=250
        The trees made in each generation.
    generations : int or None, default=300
        The total over warm starts. None runs until `max_time`.
    function_set : tuple of str, default=the first thirteen
        From add, sub, mul, div, square, sqrt, exp, log, sin, cos, tanh, abs, asin, pow, max, min,
        step, atan, erf, and the paper's protected pdiv and rlog; or a definition of one or
        two arguments, such as "gauss(x) = exp(-x**2)". Coefficients bring +, - and * in any case.
    max_size : int, default=150
        A hard limit on `complexity_`, up to 2000.
    max_depth : int, default=12
        A hard limit on the formula's depth, up to 50. A run of sums or of products is one level.
    tournament_size : int, default=3
    loss : str, default="auto"
        "auto" is least squares, weighted by the noise that it infers. "squared_error",
        "absolute_error", "poisson", "gamma" and "quantile" are as in scikit-learn. Any other text
        is a row's loss, such as "abs(log(prediction/y))".
    quantile : float, default=None
        The quantile to predict under `loss="quantile"`, between 0 and 1.
    template : str, default=None
        A form to keep, such as "{{a}}*exp(-{{k=0.1}}*t) + {{f}}(load, speed)". Braces hold a
        constant, with or without a start, or a part that is evolved from the columns after it.
    units : dict or list of str, default=None
        The unit of each column, such as {{"v": "m/s"}}, as pint reads it. Others have none.
    target_unit : str, default=None
        The unit of y. Every formula is then dimensionally sound, with the units of `constants_`.
    monotonic_cst : dict or list of int, default=None
        1 if the prediction must never fall as that column rises, and -1 if it must never rise. It
        is proved for the whole box of the training ranges.
    initial_formulas : tuple of str, default=()
        Formulas to start from, written like `formula_`. Their numbers are refitted.
    least_squares : bool, default=True
        Solve for the weights of each tree's terms, keep the best distinct trees, and simplify the
        result. If False, trees are scored as they stand, and `constant_steps` and `mutant_share`
        do not apply.
    constant_steps : int, default=4
        Levenberg-Marquardt steps on the constants of each promising tree.
    parsimony : float, default=1.0
        Scales what a node must earn. Higher gives shorter formulas; 0 chooses the lowest loss.
    mutant_share : float, default=0.75
        The share of children made by the mutation step, not by recombination.
    restart_after : int or None, default=100
        Start a population afresh after so many of its generations without progress.
{parameters}
    max_time : float, default=None
        Stop after so many seconds, compiling aside.
    warm_start : bool, default=False
        Go on from the last fit's trees, up to `generations`.
    n_jobs : int, default=None
        Threads; None is one. They do not change the result.
    random_state : int, RandomState or Generator, default=None
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    formula_ : str
    pareto_front_ : DataFrame
        The `complexity`, training `loss` and `formula` of the best formula of each size, the
        `criterion` by which the lowest was picked, and which one is `chosen`.
    constants_ : DataFrame
        A row for each fitted number, by name: its `value`, its `std_error` and any `unit`.
    noise_ : skevo.losses.noise.Noise
        The `kind` and size of the scatter around the formula.
    complexity_ : int
        The operators, variables and numbers in `formula_`.
    effects_ : dict of str to Series
        The table of each `effect(column)` in the formula.
    ignored_columns_ : list of str
        The columns that were left out: identifiers, constants and copies.
    history_ : DataFrame
        A row per generation, with the lowest training loss so far in `best_loss`.
    n_evaluations_ : int
        The trees really scored.
    stop_reason_ : str
        "generations", "max_time", "exact_fit", "converged", "no_features" or "interrupted".
    n_features_in_ : int
    feature_names_in_ : ndarray of str
    """


class PORTSRegressor(TreeRegressor):
    __doc__ = _DOCSTRING.format(
        summary="Symbolic regression that recombines trees by random tree sampling (PORTS).",
        parameters="""\
    transition_probability : float, default=0.1
        The chance at each step that sampling leaves its tree for another.
    alpha_ratio : float or "auto", default=0.3
        The share of transitions that go to any node, not to one in the same context.
    adaptive : bool, default=True
        Let `transition_probability` follow the fragment sizes of the selected trees.""",
    )

    _published: ClassVar[dict[str, Any]] = _PUBLISHED | {
        "transition_probability": 0.5,
        "alpha_ratio": 0.9,
        "adaptive": True,
    }

    def __init__(
        self,
        *,
        population_size: int = 250,
        generations: int | None = 300,
        function_set: Sequence[str] = DEFAULT_FUNCTIONS,
        max_size: int = 150,
        max_depth: int = 12,
        tournament_size: int = 3,
        loss: str = "auto",
        quantile: float | None = None,
        template: str | None = None,
        units: Mapping[str, str] | Sequence[str] | None = None,
        target_unit: str | None = None,
        monotonic_cst: Mapping[str, int] | Sequence[int] | None = None,
        initial_formulas: Sequence[str] = (),
        least_squares: bool = True,
        constant_steps: int = 4,
        parsimony: float = 1.0,
        mutant_share: float = 0.75,
        restart_after: int | None = 100,
        transition_probability: float = 0.1,
        alpha_ratio: float | Literal["auto"] = 0.3,
        adaptive: bool = True,
        max_time: float | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.population_size = population_size
        self.generations = generations
        self.function_set = function_set
        self.max_size = max_size
        self.max_depth = max_depth
        self.tournament_size = tournament_size
        self.loss = loss
        self.quantile = quantile
        self.template = template
        self.units = units
        self.target_unit = target_unit
        self.monotonic_cst = monotonic_cst
        self.initial_formulas = initial_formulas
        self.least_squares = least_squares
        self.constant_steps = constant_steps
        self.parsimony = parsimony
        self.mutant_share = mutant_share
        self.restart_after = restart_after
        self.transition_probability = transition_probability
        self.alpha_ratio = alpha_ratio
        self.adaptive = adaptive
        self.max_time = max_time
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _method(self) -> PORTS:
        return PORTS(self.transition_probability, self.alpha_ratio, self.adaptive)


class SGPRegressor(TreeRegressor):
    __doc__ = _DOCSTRING.format(
        summary="Symbolic regression that recombines trees by subtree crossover (simple GP).",
        parameters="""\
    crossover_probability : float, default=0.9
        Of the children that are not mutants, the share made by subtree crossover.
    mutation_probability : float, default=0.1
        And the share made by Koza's subtree mutation. The two may not add up to more than 1.""",
    )

    _published: ClassVar[dict[str, Any]] = _PUBLISHED

    def __init__(
        self,
        *,
        population_size: int = 250,
        generations: int | None = 300,
        function_set: Sequence[str] = DEFAULT_FUNCTIONS,
        max_size: int = 150,
        max_depth: int = 12,
        tournament_size: int = 3,
        loss: str = "auto",
        quantile: float | None = None,
        template: str | None = None,
        units: Mapping[str, str] | Sequence[str] | None = None,
        target_unit: str | None = None,
        monotonic_cst: Mapping[str, int] | Sequence[int] | None = None,
        initial_formulas: Sequence[str] = (),
        least_squares: bool = True,
        constant_steps: int = 4,
        parsimony: float = 1.0,
        mutant_share: float = 0.75,
        restart_after: int | None = 100,
        crossover_probability: float = 0.9,
        mutation_probability: float = 0.1,
        max_time: float | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.population_size = population_size
        self.generations = generations
        self.function_set = function_set
        self.max_size = max_size
        self.max_depth = max_depth
        self.tournament_size = tournament_size
        self.loss = loss
        self.quantile = quantile
        self.template = template
        self.units = units
        self.target_unit = target_unit
        self.monotonic_cst = monotonic_cst
        self.initial_formulas = initial_formulas
        self.least_squares = least_squares
        self.constant_steps = constant_steps
        self.parsimony = parsimony
        self.mutant_share = mutant_share
        self.restart_after = restart_after
        self.crossover_probability = crossover_probability
        self.mutation_probability = mutation_probability
        self.max_time = max_time
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _method(self) -> SGP:
        return SGP(self.crossover_probability, self.mutation_probability)
