import pandas as pd
import pytest

from fsrs_core.errors import Cancelled, FsrsError
from fsrs_core.export import parts
from fsrs_core.export.parts import Parts, check_parts

TABLE = pd.DataFrame({"row": range(23), "label": [None] * 12 + ["forêt"] * 11}, dtype=object)
TABLE = TABLE.astype({"row": int})


@pytest.fixture(autouse=True)
def short_parts(monkeypatch):
    monkeypatch.setattr(parts, "PART_ROWS", 5)


def blocks(start=0, stop_at=None):
    for at in range(start, len(TABLE), 3):
        if at == stop_at:
            raise Cancelled
        yield TABLE[at : at + 3]


def read(folder):
    if folder.suffix == ".parquet":
        return pd.read_parquet(folder)
    return pd.concat(map(pd.read_csv, sorted(folder.iterdir())))


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_stopped_table_has_no_name_until_it_is_taken_up_and_finished(tmp_path, name):
    if name.endswith(".parquet"):
        pytest.importorskip("pyarrow")
    table = Parts(tmp_path / name, "job")
    with pytest.raises(Cancelled):
        table.write(blocks(stop_at=18))
    assert not table.target.exists()
    assert (table.rows_done, Parts(table.target, "another job").rows_done) == (10, 0)
    table.write(blocks(start=table.rows_done))
    assert list(tmp_path.iterdir()) == [table.target]
    assert read(table.target)["row"].tolist() == list(range(23))
    assert read(table.target)["label"].dropna().tolist() == ["forêt"] * 11


def test_a_shorter_table_leaves_no_part_of_the_last_one(tmp_path):
    Parts(tmp_path / "out.csv", "long").write(blocks())
    Parts(tmp_path / "out.csv", "short").write(blocks(start=18))
    assert read(tmp_path / "out.csv")["row"].tolist() == [18, 19, 20, 21, 22]


def test_nothing_but_parts_is_ever_replaced(tmp_path):
    (tmp_path / "out.csv").mkdir()
    (notes := tmp_path / "out.csv" / "notes.csv").touch()
    for target in (notes, notes.parent):
        with pytest.raises(FsrsError, match="would be lost"):
            check_parts(target)
