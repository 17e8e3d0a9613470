import signal

import pytest


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_raises():
    """A job started in the background inherits an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
