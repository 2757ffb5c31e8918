import shutil

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_classes_are_built_by_hand(app, support_dir, query_dir):
    page, row = app.page, app.page.locator(".class-row")
    app.press("New class")
    app.answer("Dunes", "Add class")
    expect(row).to_contain_text("Empty")
    for folder, names in ((support_dir, ["00.png", "01.png"]), (query_dir, ["05.png"])):
        files = [folder / "sand" / name for name in names]
        app.finish(lambda files=files: app.drop(".class-row", *files))
    expect(row).to_contain_text("3 chips")

    row.get_by_alt_text("05.png").click()
    expect(page.locator("dialog .enlarged")).to_have_js_property("naturalWidth", 32)
    app.press("Close")
    app.press("Remove 00.png")
    expect(row).to_contain_text("2 chips")
    app.press("Rename")
    app.answer("Désert 沙漠", "Save")
    expect(row).to_contain_text("Désert 沙漠")
    page.reload()
    expect(row.locator("img")).to_have_count(2)
    assert [s.training_label for s in app.project.support()] == ["Désert 沙漠"] * 2


def test_a_zip_a_table_and_the_folder_picker_all_add_chips(app, support_dir, query_dir, tmp_path):
    app.add_chips(shutil.make_archive(tmp_path / "classes", "zip", support_dir))
    expect(app.page.locator(".class-row")).to_have_count(3)

    image = shutil.copy(query_dir / "water" / "05.png", tmp_path / "lake.png")
    (tmp_path / "labels.csv").write_text("file,label\nlake.png,Lake\n")
    app.finish(lambda: app.drop("#support-zone", image, tmp_path / "labels.csv"))
    expect(app.page.locator(".class-row[data-class=Lake]")).to_contain_text("1 chip")

    picker = app.page.locator("#query-zone input[webkitdirectory]")
    app.finish(lambda: picker.set_input_files(query_dir))
    assert app.project.chips("query")[0].chip.name == "forest/00.png"


def test_bad_input_is_named_and_what_was_loaded_stays(app, draw_chips, tmp_path):
    page, alert = app.page, app.page.locator(".toast-card.error")
    app.show("classify")
    app.press("Classify")
    expect(alert).to_contain_text("no labelled chips")

    folder = draw_chips(tmp_path / "chips", 2, colours={"sand": (210, 185, 120)})
    (folder / "sand" / "cut.tif").write_bytes(b"II*\0")
    app.add_chips(folder)
    page.get_by_role("button", name="Intake report").click()
    expect(page.locator("dialog tbody tr")).to_contain_text(["cut.tif"])
    app.press("Forget files left out")
    expect(page.locator(".chips-bar .badge")).to_have_count(0)

    page.locator("#query-zone").get_by_role("button", name="Path…").click()
    app.answer(str(tmp_path / "missing"), "Open")
    expect(alert).to_contain_text("There is nothing at")
    app.show("classify")
    app.press("Classify")
    expect(alert).to_contain_text("'sand' is the only class")
    assert len(app.project.support()) == 2


def test_the_preview_follows_the_bands_and_thumbnails_follow_apply(app, support_dir):
    page = app.page
    app.add_chips(support_dir)
    thumbnail = page.locator(".class-row img").first
    before = page.request.get(app.server.url + thumbnail.get_attribute("src")).body()
    app.press("What the model sees")
    sample = page.locator(".preview-row img").first
    natural = sample.get_attribute("src")

    page.get_by_label("Bands", exact=True).fill("9,9,9")
    expect(page.locator("dialog .notice")).to_contain_text("have only 3")
    page.get_by_label("Preset").select_option(label="Blue, green, red")
    expect(sample).not_to_have_attribute("src", natural)
    app.complete(lambda: app.press("Apply"))
    expect(page.locator(".chips-bar")).to_contain_text("3,2,1")
    assert page.request.get(app.server.url + thumbnail.get_attribute("src")).body() != before
