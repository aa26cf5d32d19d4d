import numpy as np
import pytest

from kmeans_core import InputError, Settings, kmeans


def refusal(call):
    try:
        call()
    except InputError as error:
        return str(error)
    return None


@pytest.mark.parametrize("name", ["k", "seed", "max_iter", "tol", "init", "center"])
@pytest.mark.parametrize("value", [True, -1, 0, np.int8(2), 2.5, 501, np.nan, "2"])
def test_settings_and_the_engine_take_and_refuse_the_same(name, value):
    options = {"k": 2, name: value}
    ours = refusal(lambda: kmeans([[1], [2], [3]], **options))
    theirs = refusal(lambda: Settings(["x"], **options))
    if name in ("init", "center") and not isinstance(value, str):
        assert ours
        assert theirs
    else:
        assert ours == theirs
