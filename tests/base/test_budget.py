import copy
import signal
from functools import partial
from types import SimpleNamespace

import pytest
from sklearn.exceptions import NotFittedError

from skevo.kernels import clock
from skevo.kernels.compiling import compiling

X, Y = [[0], [1], [2]], [1, 3, 5]


@pytest.fixture
def time(monkeypatch):
    """A clock that moves only when a test adds to its `seconds`."""
    time = SimpleNamespace(seconds=0.0, perf_counter=lambda: time.seconds)
    monkeypatch.setattr(clock, "time", time)
    monkeypatch.setattr(clock, "_state", (0.0, None))
    return time


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("population_size", 1), ("generations", 0), ("generations", None), ("max_time", -1)],
        *[("max_time", "1h"), ("warm_start", "no"), ("n_jobs", 0), ("n_jobs", 1.5)],
        *[("random_state", -1), ("random_state", "seed"), ("verbose", -1)],
    ],
)
def test_a_bad_parameter_is_named(line, name, value):
    with pytest.raises(ValueError, match=name):
        line.set_params(**{name: value}).fit(X, Y)


def test_history_has_a_row_for_each_generation(line, capsys):
    line.fit(X, Y)
    assert line.history_["generation"].tolist() == [0, 1, 2]
    assert line.history_["n_evaluations"].iloc[-1] == line.n_evaluations_ == 3
    assert line.stop_reason_ == "generations"
    assert capsys.readouterr() == ("", "")


def test_verbose_shows_the_best_loss(line, capsys):
    line.set_params(verbose=True, generations=4).fit(X, Y)
    assert "best loss 0.25" in capsys.readouterr().err


def test_a_run_may_stop_itself(line):
    line.set_params(on_step=lambda run: setattr(run, "stop_reason", "exact_fit")).fit(X, Y)
    assert (line.stop_reason_, len(line.history_)) == ("exact_fit", 1)


@pytest.mark.parametrize(("max_time", "n_generations"), [(0, 1), (10, 9), (101, 95)])
def test_max_time_is_used_but_not_passed_and_leaves_compiling_aside(
    line, time, max_time, n_generations
):
    def take_a_second(run):
        time.seconds += 1
        with compiling(), compiling():
            time.seconds += 30

    line.set_params(generations=None, max_time=max_time, on_step=take_a_second).fit(X, Y)
    assert (line.stop_reason_, len(line.history_)) == ("max_time", n_generations)


@pytest.mark.parametrize(("asked", "n_generations"), [(1, 94), (30, 69), (60, 94)])
def test_a_run_gets_the_finishing_time_that_it_asks_for_within_reason(
    line, time, asked, n_generations
):
    def take_a_second(run):
        time.seconds += 1
        run.finishing_seconds = asked

    line.set_params(generations=None, max_time=100, on_step=take_a_second).fit(X, Y)
    assert len(line.history_) == n_generations


def test_ctrl_c_lets_the_step_end_keeps_the_model_and_propagates(line):
    handler = signal.getsignal(signal.SIGINT)
    line.on_step = lambda run: run.n_evaluations == 1 and signal.raise_signal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        line.fit(X, Y)
    assert (line.stop_reason_, line.n_evaluations_) == ("interrupted", 2)
    assert line.score(X, Y) == pytest.approx(1)
    assert signal.getsignal(signal.SIGINT) is handler


def during_a_compile():
    with compiling():
        signal.raise_signal(signal.SIGINT)


def before_a_compile():
    signal.raise_signal(signal.SIGINT)
    with compiling():
        pass


def twice():
    signal.raise_signal(signal.SIGINT)
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("press_ctrl_c", [during_a_compile, before_a_compile, twice])
def test_ctrl_c_waits_for_no_compile_and_no_second_press(line, press_ctrl_c):
    with pytest.raises(KeyboardInterrupt):
        line.set_params(on_step=lambda run: press_ctrl_c()).fit(X, Y)
    with pytest.raises(NotFittedError):
        line.predict(X)
    assert line.set_params(on_step=None).fit(X, Y).stop_reason_ == "generations"


@pytest.fixture
def handle_sigterm():
    """Installs a handler for SIGTERM, and puts back every handler after the test."""
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield partial(signal.signal, signal.SIGTERM)
    for number, handler in before.items():
        signal.signal(number, handler)


def sigterm_in(*generations):
    return lambda run: run.n_evaluations in generations and signal.raise_signal(signal.SIGTERM)


def raising(error):
    def handler(number, frame):
        raise error

    return handler


@pytest.mark.parametrize("error", [TimeoutError(), SystemExit(143), ValueError()], ids=repr)
def test_any_handlers_exception_acts_as_ctrl_c(line, handle_sigterm, error):
    handle_sigterm(handler := raising(error))
    with pytest.raises(type(error)) as caught:
        line.set_params(on_step=sigterm_in(1)).fit(X, Y)
    assert caught.value is error
    assert (line.stop_reason_, line.n_evaluations_) == ("interrupted", 2)
    assert line.score(X, Y) == pytest.approx(1)
    assert signal.getsignal(signal.SIGTERM) is handler
    assert line.set_params(on_step=None).fit(X, Y).stop_reason_ == "generations"


def test_a_handler_that_does_not_raise_runs_at_once_and_stops_nothing(line, handle_sigterm):
    events = []
    handle_sigterm(lambda *_: events.append("handled"))
    line.on_step = lambda run: (signal.raise_signal(signal.SIGTERM), events.append("stepped"))
    assert line.fit(X, Y).stop_reason_ == "generations"
    assert events == ["handled", "stepped"] * 3


def test_a_handler_may_install_others(line, handle_sigterm):
    second = raising(TimeoutError())

    def first(number, frame):
        signal.signal(signal.SIGTERM, second)
        signal.signal(signal.SIGINT, signal.SIG_IGN)

    handle_sigterm(first)
    with pytest.raises(TimeoutError):
        line.set_params(on_step=sigterm_in(0, 1)).fit(X, Y)
    assert (line.stop_reason_, line.n_evaluations_) == ("interrupted", 2)
    assert signal.getsignal(signal.SIGTERM) is second
    assert signal.getsignal(signal.SIGINT) is signal.SIG_IGN


def test_a_handler_saved_during_a_fit_still_works_after_it(line, handle_sigterm):
    handle_sigterm(raising(TimeoutError()))
    saved = []
    line.set_params(on_step=lambda run: saved.append(signal.getsignal(signal.SIGTERM))).fit(X, Y)
    with pytest.raises(TimeoutError):
        saved[0](signal.SIGTERM, None)
    assert line.fit(X, Y).stop_reason_ == "generations"


@pytest.mark.parametrize("is_replaced", [False, True])
def test_an_interrupt_that_a_library_catches_is_not_lost(line, handle_sigterm, is_replaced):
    def catch_it(run):
        try:
            with compiling():
                sigterm_in(1)(run)
        except OSError as error:
            if is_replaced:
                raise SystemError from error

    handle_sigterm(raising(TimeoutError()))
    with pytest.raises(TimeoutError):
        line.set_params(on_step=catch_it).fit(X, Y)
    assert (line.stop_reason_, len(line.history_)) == ("interrupted", 1 if is_replaced else 2)


def test_an_interrupt_while_the_model_is_polished_keeps_it(line, handle_sigterm):
    def interrupt_each_finish(run):
        def finish(seconds):
            signal.raise_signal(signal.SIGTERM)
            return type(run).finish(run, seconds)

        run.finish = finish

    handle_sigterm(raising(TimeoutError()))
    with pytest.raises(TimeoutError):
        line.set_params(on_step=interrupt_each_finish).fit(X, Y)
    assert (line.stop_reason_, len(line.history_)) == ("interrupted", 3)


def test_a_failed_fit_leaves_the_earlier_one_whole(line):
    line.fit(X, Y).set_params(on_step=lambda run: run.n_evaluations and 1 / 0)
    with pytest.raises(ZeroDivisionError):
        line.fit([[1, 2], [3, 5]], [0, 1])
    assert line.n_features_in_ == 1
    assert line.score(X, Y) == pytest.approx(1)


def test_warm_start_counts_generations_in_total(line):
    line = copy.deepcopy(line.fit(X, Y)).set_params(warm_start=True, generations=5).fit(X, Y)
    assert line.history_["n_evaluations"].tolist() == [1, 2, 3, 4, 5]
    with pytest.warns(UserWarning, match="unchanged"):
        line.fit(X, Y)
    with pytest.raises(ValueError, match="generations=4 is the total"):
        line.set_params(generations=4).fit(X, Y)
    with pytest.raises(ValueError, match="expecting 1 features"):
        line.set_params(generations=9).fit([[1, 2], [3, 5]], [0, 1])
    assert line.n_evaluations_ == 5
