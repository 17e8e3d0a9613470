import numba
import numpy as np
from scipy import stats

from skevo.kernels.random import below, derive_key, new_stream, normal, restart, uniform


@numba.njit
def first_draws(stream, key, n_items):
    draws = np.empty((3, n_items))
    for index in range(n_items):
        restart(stream, key, index)
        draws[0, index] = uniform(stream)
        draws[1, index] = normal(stream)
        draws[2, index] = below(stream, 5)
    return draws


def test_neighbouring_streams_follow_their_laws():
    uniforms, normals, integers = first_draws(new_stream(), derive_key(0, "test"), 20_000)
    assert stats.kstest(uniforms, "uniform").pvalue > 0.01
    assert stats.kstest(normals, "norm").pvalue > 0.01
    assert stats.chisquare(np.bincount(integers.astype(int), minlength=5)).pvalue > 0.01
    assert abs(np.corrcoef(uniforms[1:], uniforms[:-1])[0, 1]) < 0.03


def test_keys_tell_their_parts_apart():
    assert len({derive_key(1, 23), derive_key(12, 3), derive_key(1, 23, "select")}) == 3
