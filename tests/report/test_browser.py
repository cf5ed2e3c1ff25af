import shutil

import pytest

from imdb_jax.report import pages
from tests.report import folders

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")]


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.mark.parametrize("kind", ["run", "sweep", "comparison"])
def test_a_page_opens_offline_and_fits_the_window(browser, tmp_path, kind):
    run = folders.write_hostile_run(tmp_path / "run")
    sources = {
        "run": [run],
        "sweep": [folders.write_hostile_sweep(tmp_path / "sweep")],
        "comparison": [run, folders.write_run(tmp_path / "other")],
    }
    address = pages.write_page(sources[kind], tmp_path / "page.html").as_uri()
    page, complaints, requests = browser.new_page(offline=True), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    assert not complaints
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert page.evaluate("document.scripts.length") == 0
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert min(widths) > 0
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("parameters", [4_400_000, 118_000_000, 12_345_678_901])
def test_a_parameter_count_stays_on_one_line_within_its_tile(browser, tmp_path, parameters):
    layers = [{"name": "hidden", "shape": [], "parameters": parameters}]
    run = folders.write_run(tmp_path / "run", layers=layers)
    page = browser.new_page(offline=True)
    page.goto(pages.write_page([run], tmp_path / "page.html").as_uri())
    figure = page.locator(".tile b", has_text=f"{parameters:,}")
    for width in (1280, 900, 600, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert figure.evaluate("figure => figure.scrollWidth <= figure.clientWidth")
        assert figure.bounding_box()["height"] < 45
