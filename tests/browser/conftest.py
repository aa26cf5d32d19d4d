import os

import pytest

from benchmarks import driving


@pytest.fixture(scope="session")
def browser():
    if os.environ.get("KMEANS_TEST_BROWSER") == "firefox":
        with driving.firefox() as started:
            yield started
        return
    if not driving.chromium_path():
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("no Chromium on PATH; install it or set CHROMIUM")
    with driving.chromium() as started:
        yield started


@pytest.fixture(scope="session")
def server(browser):
    with driving.serve() as started:
        yield started


@pytest.fixture
def page(browser):
    """A new visitor's tab. The test fails if it requests anything from outside the app."""
    context = browser.new_context(viewport={"width": 1400, "height": 1000})
    context.set_default_timeout(90_000)
    outside = []

    def refuse(route):
        outside.append(route.request.url)
        route.abort()

    context.route(lambda url: url.startswith("http") and f"//{driving.HOST}:" not in url, refuse)
    yield context.new_page()
    context.close()
    assert outside == []
