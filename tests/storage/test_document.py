import json

import numpy as np
import pytest
from numpy.testing import assert_equal

from skevo.storage.document import from_document, to_document
from skevo.storage.packing import pack, unpack

STATE = {
    "version": 2,
    "arrays": [np.array([[1.5, np.inf]], np.float32), np.array([2**62 + 1]), np.zeros(0, bool)],
    "keys": [{"$tuple": "m", "$": 1}, {0: -1}],
    "others": [(1, "a"), None, float("nan"), -(2**70), 1e300, True],
}


def test_a_state_comes_back_from_strict_json():
    text = to_document(STATE)
    json.loads(text, parse_constant=pytest.fail)
    found = from_document(text.encode())
    assert_equal({key: found[key] for key in STATE}, STATE)
    assert [array.dtype for array in found["arrays"]] == [np.float32, np.int64, bool]


def test_packed_arrays_come_back():
    assert_equal(unpack(json.loads(json.dumps(pack(STATE["arrays"])))), STATE["arrays"])


@pytest.mark.parametrize(
    "damage", [{"shape": [3]}, {"shape": [2**60]}, {"dtype": "object"}, {"$packed": "AAAA"}]
)
def test_a_damaged_packed_array_is_refused(damage):
    with pytest.raises(ValueError):
        unpack(pack(np.arange(4)) | damage)
