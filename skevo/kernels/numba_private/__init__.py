"""Every use of Numba beyond its public interface, so that a new Numba can break only this package.

Each hook is set on one of skevo's own functions, and none is seen by other code that uses Numba.
"""
