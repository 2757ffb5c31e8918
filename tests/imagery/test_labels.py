import csv
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsrs_core.errors import ImageryError
from fsrs_core.imagery import collect
from fsrs_core.imagery.tables import parse_number, read_table

EXPECTED = {"chips/a.tif": "forest", "chips/b.tif": "007", "chips/c.png": "NA"}
CLEAN = "file,label\nchips/a.tif,forest\nchips/b.tif,007\nchips/c.png,NA\n"
BODY = CLEAN.partition("\n")[2]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "chips").mkdir()
    for name in EXPECTED:
        (tmp_path / name).touch()
    return tmp_path


def take(folder, text, encoding="utf-8", **options):
    (folder / "labels.csv").write_bytes(text.encode(encoding))
    return collect(folder / "labels.csv", labelled=True, **options)


def by_name(intake):
    return {chip.name: chip.label for chip in intake.chips}


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";").replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": BODY.replace(",", " "),
    "old Mac": CLEAN.replace("\n", "\r"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Survey, spring 2024\nLabels\n,\n\n" + CLEAN,
    "empty rows and columns": "".join(f",{line},,\n,,,\n\n" for line in CLEAN.splitlines()),
    "no header": BODY,
    "unknown header": "Zdjęcie,Rodzaj\n" + BODY,
    "other columns": "Nr,Class ,File_Name,by\n1,forest,a.tif,x\n2,007,b.tif,x\n3,NA,c.png,y\n",
    "starts like a zip": "PK,file,label\n1,a.tif,forest\n2,b.tif,007\n3,c.png,NA\n",
    "padded with NUL": CLEAN.replace("forest", "forest\0\0"),
    "repeated": CLEAN + CLEAN,
    "backslashes": CLEAN.replace("chips/", ".\\chips\\"),
    "another computer": CLEAN.replace("chips/", "C:\\Users\\me\\chips\\"),
    "no suffixes": "image,class\na,forest\nb,007\nc,NA\n",
    "quoted": 'file,label\n"chips/a.tif"," forest "\nchips/b.tif,="007"\nchips/c.png, "NA"',
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_a_table_as_people_save_it(folder, text):
    intake = take(folder, text)
    assert (by_name(intake), intake.remarks) == (EXPECTED, [])
    assert by_name(collect(folder, labelled=True)) == EXPECTED


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8-sig", ["forêt", "河流", "x"]),
        ("utf-8", ["δάσος", "νερό", "πόλη"]),
        ("utf-16", ["forêt", "河流", "x"]),
        ("cp1252", ["forêt", "rivière", "pré"]),
        ("cp1252", ["río", "montaña", "água"]),
        ("cp1252", ["Grünland", "Gewässer", "Straße"]),
        ("cp1251", ["лес", "река", "поле"]),
        ("gbk", ["森林", "河流", "农田"]),
        ("gbk", ["草地", "湖泊", "草地"]),
        ("cp932", ["はたけ", "住宅地", "ゴルフ場"]),
    ],
)
def test_encodings(folder, encoding, names):
    rows = "".join(f"{file};{name}\r\n" for file, name in zip(EXPECTED, names, strict=True))
    intake = take(folder, "file;label\r\n" + rows, encoding)
    assert [chip.label for chip in intake.chips] == names
    assert bool(intake.remarks) != encoding.startswith("utf")


def test_a_workbook(folder):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in [["Survey"], [], ["File", "Label"], *EXPECTED.items()]:
        sheet.append(row)
    sheet["B5"], sheet["B5"].number_format = 7, "000"
    book.save(folder / "labels.xlsx")
    assert by_name(collect(folder / "labels.xlsx", labelled=True)) == EXPECTED


def test_case_and_outer_spaces_make_no_new_class(folder):
    intake = take(folder, "file,label\na.tif,Forest\nB.TIF, forest\xa0\nc.png,forest")
    assert list(by_name(intake).values()) == ["forest"] * 3


def test_an_exported_csv_gives_its_labels_back(folder):
    intake = take(folder, "file,label,confidence\na.tif,'=1+1,0.9\nb.tif,<img onerror>,0.5\n")
    assert list(by_name(intake).values()) == ["=1+1", "<img onerror>"]


def test_rows_without_a_file_and_files_without_a_row(folder):
    (folder / "chips/d.tif").touch()
    text = "file,label\na.tif,x\ngone.tif,x\n,x\nb.tif,\nd.tif,x\nd.tif,y\n"
    intake = take(folder, text)
    assert by_name(intake) == {"chips/a.tif": "x"}
    assert {remark.name: remark.reason for remark in intake.remarks} == {
        "gone.tif": "Row 3 of labels.csv names a file that was not found.",
        "labels.csv": "Row 4 of labels.csv names no file.",
        "b.tif": "Row 5 of labels.csv has no label.",
        "chips/d.tif": 'labels.csv calls it both "x" and "y". Keep one row.',
        "chips/c.png": "It has no row in labels.csv.",
    }


def test_a_file_is_never_guessed(folder):
    (folder / "more").mkdir()
    (folder / "more/a.tif").touch()
    intake = take(folder, "file,label\na.tif,x\nmore/b.tif,x\nc.png,y\n")
    assert by_name(intake) == {"chips/c.png": "y"}
    assert "could mean chips/a.tif or more/a.tif" in intake.remarks[0].reason


def test_only_a_table_given_directly_may_point_elsewhere(folder):
    inner = folder / "inner"
    inner.mkdir()
    (inner / "own.tif").touch()
    text = f"file,label\nown.tif,x\n../chips/a.tif,y\n{folder / 'chips/b.tif'},y\n"
    assert len(take(inner, text).chips) == 3
    assert by_name(take(inner, text, within=inner)) == {"own.tif": "x"}
    assert by_name(collect(inner, labelled=True)) == {"own.tif": "x"}


def test_a_zip_may_hold_the_table_and_queries_need_no_row(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in [*EXPECTED, "chips/d.tif"]:
            archive.writestr(f"set/{name}", "")
        archive.writestr("set/labels.csv", CLEAN)
    labels = [chip.label for chip in collect(tmp_path / "a.zip", labelled=False).chips]
    assert labels == [*EXPECTED.values(), None]


def test_a_table_outranks_folders_only_where_they_are_not_its_classes(folder):
    (folder / "more").mkdir()
    (folder / "more/d.tif").touch()
    (folder / "labels.csv").write_text("file,label\na.tif,sea\nd.tif,sand\n")
    assert by_name(collect(folder, labelled=True)) == {"chips/a.tif": "sea", "more/d.tif": "sand"}
    (folder / "labels.csv").write_text("file,label\na.tif,more\n")
    assert by_name(collect(folder, labelled=True))["chips/a.tif"] == "chips"


def test_earlier_predictions_among_the_queries_are_not_taken_for_truth(folder):
    (folder / "chips/out.csv").write_text("file,label,confidence\na.tif,sea,0.9\n")
    assert {chip.label for chip in collect(folder / "chips", labelled=False).chips} == {None}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("file,label\n", "no rows"),
        ("file,label\ngone.tif,x\n", r"such as gone\.tif"),
        ("a.tif,x,y\n", "clearly the label"),
        ('file,label\na.tif,"x\nb.tif,y\n', "line 2: a quote"),
    ],
)
def test_tables_that_cannot_be_used(folder, text, message):
    with pytest.raises(ImageryError, match=message):
        take(folder, text)


@pytest.mark.parametrize("name", ["labels.xls", "labels.xlsx"])
def test_an_old_or_locked_workbook_is_named_as_the_cause(folder, name):
    (folder / name).write_bytes(b"\xd0\xcf\x11\xe0" + bytes(500))
    for source in (folder / name, folder / "chips"):
        with pytest.raises(ImageryError, match=r"Save it as \.xlsx or CSV"):
            collect(source, labelled=True)
        (folder / "chips" / name).write_bytes((folder / name).read_bytes())


def test_a_workbook_that_is_called_csv_is_not_read_as_text(folder):
    openpyxl.Workbook().save(folder / "labels.csv")
    with pytest.raises(ImageryError, match="is not text"):
        collect(folder / "labels.csv", labelled=True)


CELL = st.text('ab1 ,;|"é森', min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_cells_survive_any_separator(tmp_path_factory, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("file", "label"), *rows])
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.getvalue().encode())
    assert [tuple(row.cells) for row in read_table(path, ["file", "label"]).rows] == rows


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("1.5", 1.5),
        ("−1,5", -1.5),
        ("1.234,5", 1234.5),
        ("1,234,567", 1234567),
        ("1 234,5", 1234.5),
        ("1e3", 1000),
        ("1.2.3", None),
        ("nan", None),
        ("", None),
    ],
)
def test_parse_number(text, number):
    assert parse_number(text) == number
