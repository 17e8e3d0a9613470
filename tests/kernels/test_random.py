import numba
import numpy as np
from scipy import stats

from skevo.kernels.random import below, derive_key, failures, new_stream, normal, restart, uniform


@numba.njit
def first_draws(stream, key, n_items):
    draws = np.empty((4, n_items))
    for index in range(n_items):
        restart(stream, key, index)
        draws[0, index] = uniform(stream)
        draws[1, index] = normal(stream)
        draws[2, index] = below(stream, 5)
        draws[3, index] = failures(stream, 0.3)
    return draws


def test_neighbouring_streams_follow_their_laws():
    uniforms, normals, integers, waits = first_draws(new_stream(), derive_key(0, "test"), 20_000)
    assert stats.kstest(uniforms, "uniform").pvalue > 0.01
    assert stats.kstest(normals, "norm").pvalue > 0.01
    assert stats.chisquare(np.bincount(integers.astype(int), minlength=5)).pvalue > 0.01
    counts = np.bincount(np.minimum(waits, 6).astype(int))
    assert stats.chisquare(counts, 20_000 * np.r_[0.3 * 0.7 ** np.arange(6), 0.7**6]).pvalue > 0.01
    assert abs(np.corrcoef(uniforms[1:], uniforms[:-1])[0, 1]) < 0.03


def test_keys_tell_their_parts_apart():
    assert len({derive_key(1, 23), derive_key(12, 3), derive_key(1, 23, "select")}) == 3


def test_a_certain_success_comes_at_once_and_an_impossible_one_never():
    draw = numba.njit(lambda stream, probability: failures(stream, probability))
    assert draw(new_stream(), 1.0) == 0
    assert draw(new_stream(), 0.0) > 1e18
