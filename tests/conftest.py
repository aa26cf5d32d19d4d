import pytest
from hypothesis import HealthCheck, settings

from kmeans_core.engine.kernels.compiler import wait_for_compiler

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def compiled_kernels():
    """So that the tests run the kernels, and not what stands in for them on a first start."""
    wait_for_compiler()
