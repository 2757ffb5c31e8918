import base64
import csv
import io
import re
import shutil

import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.browser
expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=x onerror=alert(1)> ${alert(2)} %{x} <b>森林"


def open_pane(app, name):
    app.show("inspect")
    app.page.locator("#inspect-view .main > .line").get_by_role("button", name=name).click()
    return app.page.locator("#inspect-view .pane")


def settle(app, action):
    """Do what labels chips, and wait for the refit."""
    app.complete(action)
    expect(app.page.locator("#inspect-view .news")).to_have_attribute("aria-busy", "false")


def corrections(app):
    return {each.chip.name: each.correction for each in app.project.chips() if each.correction}


def heat_in(image):
    encoded = image.get_attribute("src").partition(",")[2]
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))))[..., 3]


@pytest.fixture
def classified(app, support_dir, query_dir):
    app.add_chips(support_dir, query_dir)
    app.classify()
    app.show("inspect")
    expect(app.page.locator("#inspect-view .tile")).to_have_count(18)
    return app


def test_every_comparison_of_a_fine_tuned_dcn_is_drawn(app, support_dir, query_dir):
    app.project.update_settings(method="dcn", finetune=True)
    app.add_chips(support_dir, query_dir)
    app.classify()
    pane = open_pane(app, "Explain")
    for comparison, last_caption, maps in (
        ("Top two", "%", 2),
        ("Every CAM", "Classic CAM", 5),
        ("Branches", "detail branch", 2),
        ("Fine-tuning", "fine-tuned", 2),
    ):
        app.press(comparison)
        expect(pane.locator("figcaption").last).to_contain_text(last_caption)
        heats = [heat_in(image) for image in pane.locator("img.heat:visible").all()]
        assert len(heats) == maps
        assert heats[0].std() > 10
    app.page.get_by_label("Opacity").fill("0.2")
    expect(pane.locator("img.heat").last).to_have_css("opacity", "0.2")
    app.press("Feature maps")
    expect(pane.locator(".channels figure")).to_have_count(12)


def test_explain_finds_a_chip_when_it_is_opened_before_they_have_loaded(
    app, support_dir, query_dir
):
    app.add_chips(support_dir, query_dir)
    app.classify()
    held = []
    app.page.route("**/inspect/chips?*", lambda route: held.append(route), times=1)
    with app.page.expect_request("**/inspect/chips?*"):
        pane = open_pane(app, "Explain")
    expect(pane).to_contain_text("No chip to explain")
    held[0].continue_()
    expect(pane.locator("img.heat")).to_have_count(2)


def test_a_lasso_is_relabelled_kept_through_a_restart_and_undone(classified):
    app, page = classified, classified.page
    star = open_pane(app, "Projection").locator(".trace").last.locator(".point")
    expect(star).to_have_count(3)
    app.press("PCA")
    expect(page.locator(".plot-area")).to_have_attribute("aria-busy", "false")
    # The queries come in class order, so the first six points are forest.
    boxes = [point.bounding_box() for point in page.locator(".trace").first.locator(".point").all()]
    xs, ys = zip(*((box["x"] + 4, box["y"] + 4) for box in boxes[:6]), strict=True)
    left, top, right, bottom = min(xs) - 12, min(ys) - 12, max(xs) + 12, max(ys) + 12
    page.mouse.move(xs[0], ys[0])
    expect(page.locator(".tip")).to_contain_text("forest")
    hovered = page.locator(".tip img").get_attribute("alt")
    page.mouse.click(xs[0], ys[0])
    expect(page.locator(".inspector h2")).to_have_text(hovered)
    page.mouse.move(left, top)
    page.mouse.down()
    for corner in ((right, top), (right, bottom), (left, bottom), (left, top + 2)):
        page.mouse.move(*corner, steps=4)
    page.mouse.up()
    expect(page.locator(".inspector h2")).to_contain_text("chips selected")

    page.keyboard.press("l")
    page.keyboard.type("woods")
    settle(app, lambda: page.keyboard.press("Enter"))
    assert all("forest/" in name for name in corrections(app))
    assert "woods" in app.project.run.classes

    app.server.restart()
    page.reload()
    expect(page.locator("#inspect-view .tile")).to_have_count(18)
    with app.download_csv().open(encoding="utf-8-sig") as file:
        rows = [(row["label"], row["source"]) for row in csv.DictReader(file)]
    assert rows.count(("woods", "analyst")) == 6
    assert rows.count(("sand", "model")) == 6

    expect(open_pane(app, "Results").locator("[data-state=analyst]")).to_have_count(6)
    settle(app, lambda: page.keyboard.press("z"))
    assert corrections(app) == {}
    assert app.project.run.classes == ["forest", "sand", "water"]
    expect(page.locator("#inspect-view [data-state=analyst]")).to_have_count(0)


def test_keys_pressed_faster_than_the_refit_all_count(classified):
    app, page = classified, classified.page
    names = [tile.get_attribute("title") for tile in page.locator("#inspect-view .tile").all()]
    for key in ("Enter", "3", "ArrowRight", "Shift+ArrowRight", "2", "1", "z"):
        page.keyboard.press(key)
    expect(page.locator("#inspect-view .news")).to_contain_text(re.compile("Took back 1.*changed"))
    accepted = names[0].partition("/")[0]
    expected = {names[0]: accepted, names[1]: "water", names[3]: "sand", names[4]: "sand"}
    assert corrections(app) == expected
    assert len(app.project.run.support) == 12 + 4
    expect(page.locator("#inspect-view [data-state=analyst]")).to_have_count(4)


def test_review_moves_on_and_points_out_a_wrong_label(classified):
    app, page = classified, classified.page
    pane = open_pane(app, "Review")
    expect(pane.locator(".tile")).to_have_count(12)
    first = pane.locator(".tile").first.get_attribute("title")
    settle(app, lambda: pane.locator(".candidate").last.click())
    assert corrections(app)[first] != first.partition("/")[0]
    expect(pane.locator(".tile").nth(1)).to_have_attribute("aria-selected", "true")
    pane.get_by_role("button", name="Doubtful labels 1").click()
    expect(page.locator(".inspector h2")).to_have_text(first)
    expect(pane.locator(".candidate").first).to_contain_text("its label")
    settle(app, lambda: pane.locator(".candidate").nth(1).click())
    assert corrections(app) == {first: first.partition("/")[0]}
    expect(pane).to_contain_text("No label looks wrong")


def test_a_cell_of_the_matrix_opens_its_chips(app, support_dir, query_dir, tmp_path):
    queries = shutil.copytree(query_dir, tmp_path / "queries")
    (queries / "water" / "00.png").rename(queries / "sand" / "stray.png")
    app.add_chips(support_dir, queries)
    app.classify()
    pane = open_pane(app, "Accuracy")
    expect(pane.locator(".headline b")).to_have_text("94.4%")
    pane.get_by_title("6 of forest labelled forest").click()
    expect(pane.locator(".tile")).to_have_count(6)
    pane.get_by_title("1 of sand labelled water").click()
    expect(app.page.locator(".inspector h2")).to_have_text("sand/stray.png")


def test_a_first_class_is_built_from_one_chip(app, query_dir):
    page = app.page
    app.add_chips(query=query_dir)
    app.show("inspect")
    app.press("Suggest words")
    page.locator("#inspect-view .themes button").first.click()
    page.locator("#inspect-view").get_by_title("water/00.png").first.click()
    page.keyboard.press("l")
    page.keyboard.type("lake")
    page.keyboard.press("Enter")
    app.press("By example")
    app.press("lake")
    expect(page.locator("#inspect-view .tile")).to_have_count(17)
    page.locator("#inspect-view .tile").nth(4).click(modifiers=["Shift"])
    page.keyboard.press("Enter")
    expect(page.locator("#inspect-view .news")).to_have_attribute("aria-busy", "false")
    assert corrections(app) == {f"water/0{n}.png": "lake" for n in range(6)}


def test_class_names_alone_lead_to_a_model(app, query_dir):
    app.add_chips(query=query_dir)
    pane = open_pane(app, "Find")
    app.press("By class names")
    pane.get_by_role("searchbox", name="Guess").fill("land, lake")
    app.press("Guess")
    expect(pane).to_contain_text("No example yet of land or lake")
    pane.get_by_role("button", name="All guesses 18").click()
    for name, key in (("sand/00.png", "1"), ("water/00.png", "2")):
        pane.get_by_title(name).click()
        app.page.keyboard.press(key)
    pane.get_by_role("button", name="Go to Classify").click()
    app.classify()
    expect(open_pane(app, "Results").locator(".tile")).to_have_count(18)
    assert app.project.run.classes == ["lake", "land"]


def test_names_that_look_like_markup_stay_text(app, support_dir, query_dir, tmp_path):
    page = app.page
    app.add_chips(support_dir, query_dir)
    app.project.rename_class("forest", MARKUP)
    with app.project.writing() as db:
        db.execute("UPDATE chips SET name = ? || name", (MARKUP,))
    app.classify()
    for name in ("Results", "Explain", "Review", "Accuracy", "Projection"):
        expect(open_pane(app, name)).to_contain_text(MARKUP)
        expect(page.locator(".inspector h2")).to_contain_text(MARKUP)
        expect(page.locator("img[src=x]")).to_have_count(0)
    expect(page.locator(".annotation-text").first).to_have_text(f"{MARKUP[:23]}…")
    app.show("export")
    report = app.download("Download report").read_text("utf-8")
    page.goto("about:blank")  # Or the app would go on polling from within the report.
    page.set_content(report)
    expect(page.locator(".classes")).to_contain_text(MARKUP)
    expect(page.locator("img[src=x]")).to_have_count(0)
