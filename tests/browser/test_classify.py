import csv
import io
import shutil
from urllib.request import urlopen

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from fsrs_core import FewShotClassifier
from fsrs_core.methods import METHODS

pytestmark = pytest.mark.browser


def downloaded_rows(app):
    with app.download_csv().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def pick(app, title):
    app.page.locator(".method-picker label").filter(has_text=title).first.click()


def test_dropped_chips_give_the_same_csv_as_the_api(app, support_dir, query_dir, tmp_path):
    app.add_chips(support_dir, query_dir)
    app.show("classify")
    pick(app, "ProtoNet")
    app.classify()
    expect(app.page.locator(".run-card")).to_contain_text("18 chips classified")
    app.show("export")
    model = FewShotClassifier("protonet", backbone="tiny").fit(support_dir, query_dir)
    model.predict(query_dir).to_csv(tmp_path / "api.csv")
    assert app.download("Download CSV").read_bytes() == (tmp_path / "api.csv").read_bytes()
    saved = FewShotClassifier.load(app.download("Download model"))
    assert saved.predict(query_dir).labels == model.predict(query_dir).labels


@pytest.mark.parametrize("slow", ["saving the choice", "reading the form"])
def test_classify_runs_what_was_just_picked_however_late_a_request_is(app, support_dir, slow):
    page, held = app.page, []

    def hold_the_first(route):
        saving = "protonet" in (route.request.post_data or "")
        wanted = saving if slow == "saving the choice" else "/classify/form" in route.request.url
        if held or not wanted:
            route.continue_()
        else:
            held.append((route, None if saving else route.fetch()))

    def pick_and_press():
        pick(app, "ProtoNet")
        app.press("Classify")
        page.wait_for_timeout(500)  # Time enough for the run to start too early.
        while not held:
            page.wait_for_timeout(50)
        route, answer = held[0]
        route.fulfill(response=answer) if answer else route.continue_()

    app.add_chips(support_dir)
    page.route("**/api/classify/**", hold_the_first)
    with page.expect_request("**/classify/form*"):
        app.show("classify")
    app.complete(pick_and_press)
    page.unroute_all()
    assert app.project.run.settings.method == "protonet"
    expect(page.locator(".method-picker label.selected")).to_contain_text("ProtoNet")


def test_classify_runs_what_was_picked_in_the_same_instant(app, support_dir):
    app.add_chips(support_dir)
    app.classify()
    both = """(form) => {
        form.querySelector("input[value=protonet]").click();
        form.querySelector("button.primary").click();
    }"""
    app.complete(lambda: app.page.locator("#classify-form").evaluate(both))
    assert app.project.run.settings.method == "protonet"


def test_a_refused_choice_is_explained_and_leaves_the_form_true(app, support_dir):
    app.add_chips(support_dir)
    app.show("classify")
    app.page.get_by_role("button", name="Expert settings").click()
    seed = app.page.locator("#classify-form").get_by_label("Seed")
    expect(app.page.locator("#classify-form").get_by_label("Backbone")).to_have_value("tiny")
    seed.fill("-3")
    seed.press("Enter")
    expect(app.page.get_by_text("Can't use seed")).to_be_visible()
    expect(seed).to_have_value("0")
    seed.fill("42")
    app.classify()
    assert app.project.run.settings.seed == 42


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("data_set", "classes"),
    [
        ("ucm", ["airplane", "beach", "forest", "harbor"]),
        ("eurosat_ms", ["Forest", "Industrial", "SeaLake"]),
    ],
)
def test_real_chips_go_from_a_drop_to_a_cam_and_a_csv(app, real_data, tmp_path, data_set, classes):
    for name in classes:
        for place, file in enumerate(sorted((real_data / data_set / name).iterdir())[:7]):
            folder = tmp_path / ("support" if place < 2 else "query") / name
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / file.name)
    page = app.page
    app.add_chips(tmp_path / "support", tmp_path / "query")
    picture = page.locator("#query-zone img").first.screenshot()
    assert 20 < np.asarray(Image.open(io.BytesIO(picture))).mean() < 235

    app.show("classify")
    page.get_by_role("button", name="Expert settings").click()
    backbone = page.locator("#classify-form").get_by_label("Backbone")
    expect(backbone).to_have_value("tiny")
    backbone.click()
    page.get_by_role("option", name="CLIP ViT-B/32").click()
    app.classify()
    assert app.project.run.settings.backbone is None

    app.show("inspect")
    with page.expect_response(lambda response: "/cam?" in response.url) as answer:
        page.locator("#inspect-view .tile").first.click()
    heat = Image.open(urlopen(answer.value.json()["heat"]))
    assert np.ptp(np.asarray(heat.convert("RGB")), axis=(0, 1)).max() > 100

    rows = downloaded_rows(app)
    assert len(rows) == 5 * len(classes)
    assert np.mean([row["label"] == row["file"].split("/")[0] for row in rows]) >= 0.9
    assert all(row["lon"] for row in rows) == (data_set == "eurosat_ms")


def test_fine_tuning_outlives_a_reload_and_cancelling_keeps_the_model(app):
    page = app.page
    app.load_example()
    app.show("classify")
    page.get_by_label("Fine-tune on my chips").check()
    expect(page.locator("#classify-view")).to_contain_text("With fine-tuning on")

    def start_and_reload():
        # The job can't store its result, and so can't end, while the project is held for writing.
        with app.project.writing():
            app.press("Classify")
            expect(page.locator(".job-card")).to_contain_text("Fine-tuning")
            page.reload()
            expect(page.locator(".job-card")).to_contain_text("Fine-tuning")
            app.press("Classify")
            expect(page.get_by_text("Fine-tuning is under way")).to_be_visible()

    assert app.finish(start_and_reload)["state"] == "done"
    expect(page.locator(".run-card")).to_contain_text("Auto, fine-tuned · on ")
    expect(page.get_by_label("Fine-tune on my chips")).to_be_checked()
    expect(page.locator(".loss-curves .trace").first).to_be_attached()
    tuned = app.project.run

    app.project.update_settings(backbone="resnet12")  # Far too slow to finish before the click.
    assert app.finish(lambda: (app.press("Classify"), app.press("Cancel")))["state"] == "cancelled"
    assert app.project.run == tuned


def test_methods_are_compared_and_classes_described(app, support_dir):
    page = app.page
    app.add_chips(support_dir)
    app.show("classify")
    app.press("Describe classes")
    page.locator("dialog").get_by_label("sand").fill("a beach")
    with page.expect_response("**/classify/describe*"):
        app.press("Save")
    assert app.project.descriptions() == {"sand": "a beach"}

    app.finish(lambda: app.press("Compare methods"))
    for method in ("auto", "protonet", "ssmr", "rs-sskd", "cs2tfsl", "dcn", "cltp-ml"):
        expect(page.locator(".method-scores")).to_contain_text(METHODS[method].title)
    page.locator(".method-scores tr", has_text="DCN").get_by_role("button").click()
    expect(page.locator(".method-picker label.selected")).to_contain_text("DCN")


def test_a_trained_checkpoint_appears_in_the_picker(app, support_dir, draw_chips, tmp_path):
    page, form = app.page, app.page.locator("#train-form")
    colours = {f"class {i}": (25 * i, 250 - 25 * i, 120) for i in range(10)}
    app.add_chips(support_dir)
    app.show("train")
    expect(page.locator("#base-zone")).to_contain_text("Drop a folder")
    app.finish(lambda: app.drop("#base-zone", draw_chips(tmp_path / "base", 8, colours=colours)))
    form.get_by_label("Name").first.fill("Coastal")
    form.get_by_label("Backbone").fill("tiny")
    form.get_by_label("Backbone").press("Enter")
    form.get_by_label("Budget").fill("600")
    app.complete(lambda: app.press("Start training"))
    expect(page.locator("#train-view .trace").first).to_be_attached()

    app.show("classify")
    pick(app, "Coastal")
    app.classify()
    assert "Coastal" in app.project.run.settings.checkpoint

    app.show("train")
    file = shutil.copy(app.download("Download"), tmp_path / "From a GPU (v2).safetensors")
    app.complete(lambda: page.locator(".checkpoints input").set_input_files(file))
    expect(page.locator(".checkpoints")).to_contain_text("From a GPU v2")


def test_weights_that_are_out_of_reach_lead_to_a_local_file(app, support_dir):
    app.project.update_settings(backbone="hf-hub:absent/weights")
    app.add_chips(support_dir)
    app.show("classify")
    assert app.finish(lambda: app.press("Classify"))["state"] == "failed"
    expect(app.page.locator(".offers")).to_contain_text("huggingface.co/absent/weights")
    app.press("Use local weights…")
    app.complete(lambda: app.answer("tiny", "Open"))
    expect(app.page.locator(".run-card")).to_contain_text("The model is ready")
    expect(app.page.locator(".offers")).to_be_empty()


def test_names_stay_text_in_every_view(app, support_dir, tmp_path):
    page = app.page
    names = ["<img src=x onerror=alert(1)>", "${1+1}", "=1+1'\""]
    for name, source in zip(names, sorted(support_dir.iterdir()), strict=True):
        shutil.copytree(source, tmp_path / "support" / name)
        (tmp_path / "query").mkdir(exist_ok=True)
        shutil.copy(source / "00.png", tmp_path / "query" / f"{name}.png")
    app.project.rename(names[0])
    app.add_chips(tmp_path / "support", tmp_path / "query")
    app.project.rename_class(names[1], "../${1+1}")
    app.classify()
    for view in ("chips", "classify", "export"):
        app.show(view)
        for name in (names[0], "../${1+1}", names[2]):
            expect(page.locator(f"#{view}-view")).to_contain_text(name)
    app.show("chips")
    page.get_by_role("button", name="Intake report").click()
    expect(page.locator("dialog")).to_contain_text(f"{names[0]}.png")
    app.press("Close")
    app.show("projects")
    expect(page.locator(".project-card[aria-current=true]")).to_contain_text(names[0])
    expect(page.locator("img[src=x]")).to_have_count(0)
    assert not any(row[key][0] == "=" for row in downloaded_rows(app) for key in ("file", "label"))
