"""Files as analysts have them give one CSV through the app, the command line and the API."""

import csv
import zipfile

import pytest

from fsrs_core import FewShotClassifier
from fsrs_core.cli import main

pytestmark = pytest.mark.browser


def agreed_rows(app, support, query, folder):
    app.add_chips(support, query)
    app.classify()
    FewShotClassifier(backbone="tiny").fit(support, query).predict(query).to_csv(folder / "api.csv")
    command = ["classify", support, query, "-o", folder / "cli.csv", "--backbone", "tiny"]
    with pytest.raises(SystemExit, match="0"):
        main([str(part) for part in command])
    tables = []
    for path in (folder / "api.csv", folder / "cli.csv", app.download_csv()):
        with path.open(encoding="utf-8-sig", newline="") as file:
            tables.append({row["file"]: row for row in csv.DictReader(file)})
    assert tables[0] == tables[1] == tables[2]
    return tables[0]


def test_zips_from_other_systems(app, support_dir, query_dir, tmp_path):
    names = {"forest": "Fore\u0302t", "sand": "沙漠", "water": "007"}
    support, query = tmp_path / "support.zip", tmp_path / "query.zip"
    for archive, source in ((support, support_dir), (query, query_dir)):
        with zipfile.ZipFile(archive, "w") as packed:
            for litter in ("__MACOSX/wrap/._00.png", "wrap/.DS_Store", "wrap/007/Thumbs.db"):
                packed.writestr(litter, "litter")
            for file in sorted(source.glob("*/*")):
                packed.write(file, f"wrap/{names[file.parent.name]}/{file.name.upper()}")
            packed.writestr("wrap/007/empty.tif", "")
            packed.writestr("wrap/007/cut.png", file.read_bytes()[:200])
    rows = agreed_rows(app, support, query, tmp_path)
    broken = [rows.pop(f"wrap/007/{name}") for name in ("empty.tif", "cut.png")]
    assert [(row["status"], row["label"]) for row in broken] == [("unreadable", "")] * 2
    assert len(rows) == 18
    assert all(name.split("/")[1] in row["label"] for name, row in rows.items())


@pytest.mark.real_data
def test_wild_files(app, real_data, support_dir, tmp_path):
    wild = real_data / "wild"
    rows = agreed_rows(app, support_dir, wild, tmp_path)
    with (wild / "MANIFEST.csv").open() as manifest:
        assert set(rows) == {row["file"] for row in csv.DictReader(manifest)}
    assert all(row["label"] or row["note"] for row in rows.values())
    assert all(rows[name]["lon"] for name in ("derived_worldfile.png", "gcp_only_cog.tif"))
    assert rows["all_nodata_bgrn.tif"]["status"] == "nodata"
    assert rows["derived_s2_l1c_13band.tif"]["label"]
    assert "fitted on 8-bit" in rows["landsat8_uint16_cog.tif"]["note"]
