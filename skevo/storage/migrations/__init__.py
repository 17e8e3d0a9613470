"""The one step that every file and pickle passes through on its way to today's format.

A migration takes plain data to plain data, and imports nothing of the engines, so that it outlives
their redesigns. A new format adds a module here, and its `upgrade` to `_UPGRADES`.
"""

from skevo.storage.migrations import format_1, format_2
from skevo.storage.state import State, read_integer, read_state


def _unchanged(state: State, defaults: State) -> State:
    """Format 4 only added kinds of model, and format 5 the populations of further islands."""
    return state


_UPGRADES = {1: format_1.upgrade, 2: format_2.upgrade, 3: _unchanged, 4: _unchanged}
FORMAT_VERSION = len(_UPGRADES) + 1


def check_version(state: State) -> int:
    """Give the state's format version, unless this release does not know it."""
    version = read_integer(state, "version", 1)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"The model is stored in format version {version}, by a newer skevo; this one reads "
            f"up to version {FORMAT_VERSION}. Upgrade skevo."
        )
    return version


def migrate(state: State, defaults: State) -> State:
    """Upgrade a state. Its parameters become those in `defaults`, which fill in any new ones."""
    for version in range(check_version(state), FORMAT_VERSION):
        try:
            state = _UPGRADES[version](state, defaults)
        except (LookupError, TypeError, AttributeError, StopIteration) as error:
            raise ValueError(f"The stored state is invalid: {error!r}.") from error
    stored = read_state(state, "parameters")
    parameters = {name: stored.get(name, default) for name, default in defaults.items()}
    return state | {"version": FORMAT_VERSION, "parameters": parameters}
