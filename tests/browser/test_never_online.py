import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.driver import Server
from fsrs_core.examples import synthetic_example

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    """Its projects start on the default backbone, whose weights it neither has nor can get."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_CACHE", str(tmp_path_factory.mktemp("no weights")))
        running = Server(tmp_path_factory.mktemp("home"))
    with running:
        yield running


def test_chips_are_classified_in_one_more_click(app):
    page = app.page
    app.load_example()
    app.show("classify")
    assert app.finish(lambda: app.press("Classify"))["state"] == "failed"
    expect(page.locator(".offers")).to_contain_text("less accurate")
    app.complete(lambda: app.press("Use the offline network"))
    expect(page.locator(".run-card")).to_contain_text("60 chips classified")
    expect(page.locator(".run-card")).to_contain_text("less accurate")
    app.complete(lambda: app.press("Compare methods"))
    expect(page.locator("#classify-view")).to_contain_text("CLTP-ML was left out")

    app.show("inspect")
    with page.expect_response(lambda response: "/cam?" in response.url) as answer:
        page.locator("#inspect-view .tile").first.click()
    assert answer.value.ok
    rows = pd.read_csv(app.download_csv())
    assert (rows["label"] == rows["file"].str.split("/").str[0]).mean() > 0.8

    app.project.correct({app.project.chips("query")[0].id: "marsh"})
    app.classify()
    for view in ("export", "inspect"):
        app.show(view)
        expect(page.locator(f"#{view}-view")).to_contain_text("until “marsh” has a second")


def test_a_scene_is_mapped_in_one_more_click(app):
    page, example = app.page, synthetic_example()
    app.show("map")
    app.complete(lambda: app.drop("#map-view .welcome", example.scene, example.points))
    expect(page.get_by_role("alert")).to_contain_text(f"Not used: {example.points.name}")
    page.locator("#map-view canvas[aria-busy=false]").wait_for()
    app.complete(lambda: app.drop("#map-view canvas", example.points))
    app.press("Go on to the map")
    assert app.finish(lambda: app.press("Make the map"))["state"] == "failed"
    app.complete(lambda: app.press("Use the offline network"))
    expect(page.locator("#map-view")).to_contain_text("less accurate")
    expect(page.get_by_role("button", name="Download map")).to_be_visible()
