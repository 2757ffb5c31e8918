import shutil

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_tabs_share_one_project_and_keep_two_apart(open_app, support_dir):
    first = open_app()
    second = open_app(first.project_id)
    for tab, name in ((first, "forest"), (second, "water"), (first, "sand")):
        tab.page.bring_to_front()
        tab.drop("#support-zone", support_dir / name)
    for tab in (first, second):
        tab.page.bring_to_front()
        expect(tab.page.locator("#support-zone")).to_contain_text("12 in 3 classes")

    second.show("projects")
    second.press("New project")
    with second.page.expect_navigation():
        second.answer("Other", "Create")
    expect(second.page.locator("#support-zone")).to_contain_text("Drop a folder")
    second.add_chips(support_dir / "sand")
    second.show("classify")
    second.page.get_by_label("Fine-tune on my chips").check()
    expect(second.page.locator("#classify-view")).to_contain_text("With fine-tuning on")
    assert (len(first.project.chips()), first.project.settings.finetune) == (12, False)


def test_a_project_is_exported_imported_and_deleted(app, support_dir, query_dir, tmp_path):
    page, card = app.page, app.page.locator(".project-card[aria-current=true]")
    app.add_chips(support_dir, query_dir)
    app.classify()
    app.show("export")
    table = app.download("Download CSV").read_bytes()
    file = shutil.copy(app.download("Download project"), tmp_path / "a.fsrsproject")

    app.show("projects")
    with page.expect_navigation():
        page.locator("#projects-view input[type=file]").set_input_files(file)
    copy = page.url.partition("project=")[2]
    assert copy != app.project_id
    expect(page.locator(".class-row")).to_have_count(3)
    app.show("export")
    assert app.download("Download CSV").read_bytes() == table

    app.show("projects")
    card.get_by_role("button", name="Delete").click()
    app.press("Cancel")
    assert (app.server.home / "projects" / copy).exists()
    card.get_by_role("button", name="Delete").click()
    with page.expect_navigation(url=lambda url: copy not in url):
        app.press("Delete project")
    assert not (app.server.home / "projects" / copy).exists()
    assert len(app.project.chips()) == 30


def test_a_reload_restores_the_view_unless_another_is_clicked_first(app):
    page, held = app.page, []
    shown = page.locator("#views > .tab-wrapper [role=tab][aria-selected=true]")
    app.show("export")
    page.reload()
    expect(shown).to_have_text("Export")

    page.route("**/shell/frame.js", lambda route: held.append(route), times=1)
    with page.expect_request("**/shell/frame.js"):
        page.reload()
    app.show("train")
    held[0].continue_()
    expect(page.locator(".project-name")).to_have_text("Test")
    expect(shown).to_have_text("Train")
