import io
import zipfile

import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine
from PIL import Image

from fsrs_core.project import maps, marks, scenes

pytestmark = pytest.mark.browser
expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=x onerror=alert(1)> ${alert(2)} 水"
# By (row, column) of 64 px cells. Model-labelled, and none overlaps a chip of the scene's points.
BERKELEY = {
    "building": [(7, 8), (7, 10), (8, 0), (11, 8), (11, 10), (12, 5), (12, 9)],
    "trees": [(8, 5), (8, 6), (9, 7), (9, 8)],
    "lawn": [(5, 3), (5, 5)],
}


def open_scene(app, path):
    app.show("map")
    app.complete(lambda: app.drop("#map-view .welcome", path))
    app.page.locator("#map-view canvas[aria-busy=false]").wait_for()
    return scenes.current_scene(app.project)


def on_screen(app, x, y):
    """Where a pixel of the scene is on the page."""
    viewer = "import('/ui/map/session.js').then(({viewer}) => viewer.toScreen(...at))"
    left, top = app.page.evaluate(f"(at) => {viewer}", [x, y])
    box = app.page.locator("#map-view canvas").bounding_box()
    return box["x"] + left, box["y"] + top


def colour_at(app, x, y):
    left, top = on_screen(app, x, y)
    picture = app.page.screenshot(clip={"x": left, "y": top, "width": 1, "height": 1})
    return Image.open(io.BytesIO(picture)).convert("RGB").getpixel((0, 0))


def downloaded_names(app):
    """The class of each cell of the GeoTIFF that the analyst gets."""
    with (
        zipfile.ZipFile(app.download("Download map")) as files,
        rasterio.open(io.BytesIO(files.read("map.tif"))) as raster,
    ):
        tags = raster.tags(1)
        return np.array([[tags.get(f"CLASS_{v}", "") for v in row] for row in raster.read(1)])


@pytest.fixture
def stripes(query_dir, tmp_path):
    """Three rows of six 32 px chips: forest, then sand, then water."""
    rows = [sorted(folder.iterdir()) for folder in sorted(query_dir.iterdir())]
    pixels = np.block([[np.array(Image.open(path).split()) for path in row] for row in rows])
    place = {"crs": "EPSG:32633", "transform": Affine(10, 0, 500_000, 0, -10, 5e6)}
    with rasterio.open(
        tmp_path / "stripes.tif", "w", "GTiff", 192, 96, 3, dtype="uint8", **place
    ) as f:
        f.write(pixels)
    return tmp_path / "stripes.tif"


def test_from_clicks_to_a_corrected_and_checked_map(app, stripes):
    page, classes = app.page, ["forest", "sand", MARKUP]
    opened = open_scene(app, stripes)
    page.locator("#map-view .size").get_by_role("button", name="m", exact=True).click()
    expect(page.get_by_label("Chip size")).to_have_value("640")
    page.get_by_label("Chip size").fill("320")
    app.complete(lambda: page.keyboard.press("Enter"))
    page.locator("#map-view").get_by_label("New class").fill("a slip")
    page.keyboard.press("Enter")
    app.press("Remove a slip")
    expect(page.locator("#map-view .class-row")).to_have_count(0)
    for row, name in enumerate(classes):
        page.locator("#map-view").get_by_label("New class").fill(name)
        page.keyboard.press("Enter")
        chosen = page.locator("#map-view .class-row[aria-pressed=true]")
        expect(chosen).to_contain_text(name)
        for col in (0, 1):
            page.mouse.click(*on_screen(app, 32 * col + 16, 32 * row + 16))
            expect(chosen.locator(".tally")).to_have_text(str(col + 1))
    assert marks.list_marks(opened)[-1][1:] == (MARKUP, (32, 64, 32, 32))

    app.press("Go on to the map")
    app.complete(lambda: app.press("Make the map"))
    opened.update(show_unfamiliar=False)
    expect(page.locator("#map-view .side .legend-row")).to_contain_text(["61.5 ha"] * 3)
    assert downloaded_names(app).tolist() == [[name] * 6 for name in classes]
    page.locator("#map-view").get_by_label("Opacity").fill("1")
    for row, name in enumerate(classes):
        colour = bytes(colour_at(app, 112, 32 * row + 16)).hex()
        assert f"#{colour}" == app.project.colours()[name]

    page.mouse.click(*on_screen(app, 176, 48))
    expect(page.locator(".cell-card img.heat[src]")).to_be_visible()
    app.press("Correct to…")
    page.locator("dialog input").fill("dune")
    app.complete(lambda: page.keyboard.press("Enter"))
    expect(page.locator(".cell-card h2")).to_have_text("dune")
    app.complete(lambda: app.press("Remove"))
    expect(page.locator(".cell-card h2")).to_have_text("sand")

    app.press("Check accuracy")
    page.get_by_label("Sample size").fill("10")
    app.press("Draw a sample")
    expect(page.locator("#map-view .hint")).to_contain_text("Cell 1 of 10")
    for cell in maps.require_sample(opened).sample.cells:
        page.keyboard.press(str(cell.window.row // 32 + 1))
    expect(page.locator(".overall strong")).to_have_text("100%")
    app.press("Areas and error matrix")
    table = pd.read_csv(app.download("Download CSV"), index_col="class")
    assert table["estimated_ha"][classes].tolist() == pytest.approx([61.5] * 3, abs=0.1)


@pytest.mark.real_data
def test_berkeley_and_its_points_give_a_sensible_map(app, real_data):
    page, folder = app.page, real_data / "scenes"
    app.project.update_settings(backbone=None)
    open_scene(app, folder / "naip_berkeley.tif")
    app.complete(lambda: app.drop("#map-view .workspace", folder / "naip_berkeley_points.geojson"))
    expect(page.locator("#map-view .tally")).to_have_text(["5"] * 3)
    app.press("Go on to the map")
    app.press("Draw")
    page.mouse.move(*on_screen(app, 10, 330))
    page.mouse.down()
    page.mouse.move(*on_screen(app, 690, 800), steps=2)
    page.mouse.up()
    expect(page.locator("#map-view .options")).to_contain_text("Drawn box")
    app.complete(lambda: app.press("Make the map"))
    names = downloaded_names(app)
    assert np.count_nonzero(names != "") == np.count_nonzero(names[5:, :11] != "") == 88
    right = {name: [names[cell] == name for cell in cells] for name, cells in BERKELEY.items()}
    assert all(map(any, right.values())), right
    assert sum(map(sum, right.values())) >= 10, right
