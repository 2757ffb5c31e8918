from dataclasses import replace
from html.parser import HTMLParser

from fsrs_core.export.report import write_report
from fsrs_core.imagery import collect

MARKUP = '<img src=x onerror="alert(1)"> {{7*7}} & 森林'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_holds_its_figures_and_pictures_itself(tiny_model, query_dir, tmp_path):
    chips = list(collect(query_dir, labelled=False).chips)
    chips[0] = replace(chips[0], label="water")
    write_report(tmp_path / "report.html", tiny_model, tiny_model.predict(chips))
    page = Page(tmp_path / "report.html")
    assert "17 of 18 test chips are right" in page.text
    assert "94.4%" in page.text
    assert tiny_model.rendering.describe() in page.text
    assert len(page.addresses) == 12
    assert all(address.startswith("data:image/") for address in page.addresses)


def test_names_stay_text(tiny_model, query_dir, tmp_path):
    def marked(chips):
        return [replace(chip, name=MARKUP, label=f"{chip.label} {MARKUP}") for chip in chips]

    model = tiny_model.refit(marked(tiny_model.support.chips))
    predictions = model.predict(marked(collect(query_dir, labelled=False).chips))
    write_report(tmp_path / "report.html", model, predictions, title="</title><script>")
    page = Page(tmp_path / "report.html")
    assert f"sand {MARKUP}" in page.text
    assert "script" not in page.tags
    assert "x" not in page.addresses


def test_a_report_with_nothing_to_measure_says_so(tiny_model, tmp_path):
    model = tiny_model.refit(tiny_model.support.chips[::4])
    (tmp_path / "empty.png").write_bytes(b"")
    write_report(tmp_path / "report.html", model, model.predict(tmp_path / "empty.png"))
    assert "Accuracy can't be measured" in Page(tmp_path / "report.html").text
