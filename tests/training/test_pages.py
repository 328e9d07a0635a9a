import numpy as np
import pytest

from outrider.training.pages import LARGE, PAGE, paged, unpaged


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.uint8, bool])
def test_pages_of_zeros_are_left_out_and_every_bit_comes_back(dtype):
    table = np.zeros((3, LARGE + 5), dtype)
    table[0, 7] = table[1, 5 * PAGE] = table[-1, -1] = 1
    table[2, 0] = -0.0
    arrays = {"table": table, "turned": table.T, "empty": 0 * table, "small": np.arange(3)}

    kept = paged(arrays)
    restored = unpaged(kept)

    assert len(kept["table#pages"]) == 2 + (dtype == np.float32)
    assert restored.keys() == arrays.keys()
    for name, array in arrays.items():
        assert (restored[name].shape, restored[name].dtype) == (array.shape, array.dtype)
        assert restored[name].tobytes() == array.tobytes()
