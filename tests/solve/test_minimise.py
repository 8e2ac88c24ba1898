import numpy as np
import pytest

from steadfit import objective as o
from steadfit.errors import NoMinimiserError
from steadfit.solve import maximise, minimise

TARGET = np.array([2.0, -1.0, 0.3])


@pytest.mark.parametrize("over", [o.Ball(1, 1), o.Ball(2, 1), o.Box(), o.PositiveCone(), o.Epigraph(o.L2())])
def test_the_nearest_point_of_a_set_is_the_projection(over):
    found = minimise(lambda x: np.sum((x - TARGET) ** 2), lambda x: 2 * (x - TARGET), over, start=np.zeros(3))
    np.testing.assert_allclose(found.point, over.project(TARGET), atol=1e-3)


def test_a_function_with_kinks():
    A = np.array([[1, 2, 0], [0, 1, -1], [3, 0, 1.0]])
    found = minimise(
        lambda x: 1 + np.abs(A @ (x - 100 * TARGET)).sum(),
        lambda x: np.sign(A @ (x - 100 * TARGET)) @ A,
        start=np.zeros(3),
    )
    assert found.value == pytest.approx(1, abs=1e-7)


def test_a_concave_function_is_maximised():
    found = maximise(np.min, lambda x: np.eye(3)[x.argmin()], o.Ball(2, 1), start=TARGET)
    assert found.value == pytest.approx(3**-0.5, rel=1e-7)


def test_an_endless_fall_is_reported():
    with pytest.raises(NoMinimiserError):
        minimise(lambda x: -x.sum(), lambda x: -np.ones(3), o.PositiveCone(), start=np.ones(3))
