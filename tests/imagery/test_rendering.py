import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fsrs_core.errors import ImageryError
from fsrs_core.imagery import (
    PRESETS,
    Chip,
    Rendering,
    RenderingOptions,
    parse_bands,
    read_chip,
    settle_rendering,
)

B8A_LAST = [0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 8]
TRUE_COLOUR = [3, 2, 1]
WIDENED = {
    "x257": lambda picture: picture * np.uint16(257),
    "x256": lambda picture: picture * np.uint16(256),
    "as is": lambda picture: picture.astype(np.int16),
    "0 to 1": lambda picture: (picture / 255).astype(np.float32),
    "0 to 255": lambda picture: picture.astype(np.float64),
}


def standard_look(counts):
    return np.clip(counts / 3000, 0, 1) * 255


@pytest.mark.parametrize(
    ("text", "bands"),
    [("4,3,2", (4, 3, 2)), (" 8 4; 3 ", (8, 4, 3)), ("2", (2, 2, 2)), ("Planet", (3, 2, 1))],
)
def test_parse_bands(text, bands):
    assert parse_bands(text) == bands


@pytest.mark.parametrize("text", ["", "4,3", "0,1,2", "1,2,3,4", "red", "-1", "1.5"])
def test_bad_bands_list_the_presets(text):
    with pytest.raises(ImageryError, match=r"4,3,2.*sentinel-2"):
        parse_bands(text)


@pytest.mark.parametrize("count", [12, 13])
def test_sentinel_2_is_true_colour_and_says_so(write, field, count):
    chip = write("a.tif", field()[:count])
    rendering = settle_rendering([chip])
    assert "Bands 4,3,2" in rendering.describe()
    assert "Sentinel-2" in rendering.describe()
    assert_allclose(read_chip(chip, rendering).rgb, standard_look(field()[TRUE_COLOUR]), atol=0.51)


def test_the_stretch_does_not_hang_on_which_chips_come_first(write, field):
    dark, bright = write("dark.tif", field() // 3), write("bright.tif", field(1))
    assert settle_rendering([dark]).stretch == settle_rendering([bright, dark]).stretch


def test_calm_water_stays_calm(write, field):
    rendering = settle_rendering([write("field.tif", field())])
    water = (300 + field(1) // 100).astype(np.uint16)
    assert np.ptp(read_chip(write("water.tif", water), rendering).rgb) <= 2


@pytest.mark.parametrize(
    "encode",
    [
        lambda counts: (counts.astype(np.int16), {}),
        lambda counts: (counts.astype(np.float32), {}),
        lambda counts: ((counts / 10_000).astype(np.float32), {}),
        lambda counts: (counts + 1000, {}),
        lambda counts: (counts + 1000, {"scale": 1e-4, "offset": -0.1}),
        lambda counts: (counts[B8A_LAST], {}),
    ],
    ids=["int16", "float counts", "fraction", "raised", "scaled", "B8A last"],
)
def test_every_encoding_of_reflectance_reads_alike_and_they_mix(write, field, encode):
    plain, (values, profile) = write("plain.tif", field()), encode(field())
    other = write("other.tif", values, **profile)
    for support in (plain, other):
        rendering = settle_rendering([support])
        first, second = read_chip(plain, rendering), read_chip(other, rendering)
        assert_allclose(first.rgb, standard_look(field()[TRUE_COLOUR]), atol=0.51)
        assert_allclose(second.rgb, first.rgb, atol=1)
        assert_allclose(second.band_statistics, first.band_statistics, atol=1e-3)


@pytest.mark.parametrize("widen", WIDENED.values(), ids=WIDENED)
def test_a_picture_in_a_wider_type_is_the_same_picture(write, picture, widen):
    narrow, wide = write("narrow.tif", picture), write("wide.tif", widen(picture))
    others = [write(f"{i}.tif", other(picture)) for i, other in enumerate(WIDENED.values())]
    for support in (narrow, wide):
        rendering = settle_rendering([support])
        for chip in (narrow, wide, *others):
            assert_array_equal(read_chip(chip, rendering).rgb, picture)


def test_a_picture_scaled_to_10000_is_the_same_picture(write, picture, read_alone):
    chip = write("a.tif", (picture / 255 * 10_000).round().astype(np.uint16))
    assert_array_equal(read_alone(chip).rgb, picture)


def test_known_reflectance_suits_a_model_of_pictures_with_a_note(write, field):
    for values in (field(), field() + 1000):
        reading = read_chip(write("a.tif", values), Rendering())
        assert_allclose(reading.rgb, standard_look(field()[TRUE_COLOUR]), atol=0.51)
        assert "8-bit" in reading.note
        assert "4,3,2" in reading.note


def test_unknown_counts_are_refused_by_a_model_of_pictures_until_named(write, field):
    chip = write("a.tif", field()[TRUE_COLOUR])
    refused = read_chip(chip, Rendering())
    assert refused.status == "unreadable"
    assert all(word in refused.note for word in ("16-bit", "8-bit", "--bands"))
    named = read_chip(chip, Rendering().with_bands((1, 2, 3)))
    assert_allclose(named.rgb, standard_look(field()[TRUE_COLOUR]), atol=0.51)


def test_a_picture_suits_a_true_colour_model_but_not_a_false_colour_one(write, field, picture):
    support, query = [write("support.tif", field())], write("query.tif", picture)
    reading = read_chip(query, settle_rendering(support))
    assert_array_equal(reading.rgb, picture)
    assert "8-bit" in reading.note
    assert np.isnan(reading.band_statistics).all()
    false_colour = settle_rendering(support, RenderingOptions(bands=(8, 4, 3)))
    assert "3 bands, but the model was fitted on 13" in read_chip(query, false_colour).note


def test_an_unknown_stack_needs_its_bands_named(write, picture):
    chip = write("a.tif", np.concatenate([picture[::-1], picture]))
    assert "6 bands, but the model was fitted on 3" in read_chip(chip, Rendering()).note
    assert_array_equal(read_chip(chip, Rendering().with_bands((3, 2, 1))).rgb, picture)
    assert "no band 7" in read_chip(chip, Rendering().with_bands((7, 2, 1))).note


def test_other_units_are_refused_but_a_cloud_is_not(write, field):
    colour = field()[TRUE_COLOUR]
    rendering = settle_rendering([write("support.tif", colour)])
    assert read_chip(write("cloud.tif", colour + 8000), rendering).status == "ok"
    for values in (colour + 30_000, -(colour / 60).astype(np.float32)):
        reading = read_chip(write("other.tif", values), rendering)
        assert reading.status == "unreadable"
        assert "outside the model's" in reading.note


def test_raw_counts_are_neither_black_nor_white(write, field, read_alone):
    for values in (field()[TRUE_COLOUR] * 3 + 7000, field()[TRUE_COLOUR] // 4):
        rgb = read_alone(write("a.tif", values)).rgb
        assert 40 < rgb.mean() < 200
        assert rgb.std() > 8


def test_a_preset_fixes_bands_that_are_tagged_wrongly(write, picture):
    chip = write(
        "a.tif", np.concatenate([picture[::-1], picture[:1]]), tags="red green blue undefined"
    )
    rendering = settle_rendering([chip], RenderingOptions(bands=PRESETS["planet"].bands))
    assert_array_equal(read_chip(chip, rendering).rgb, picture)


def test_stretch_offset_and_gamma_can_be_chosen(write, field):
    chip = write("a.tif", field())
    options = RenderingOptions(bands=(8, 4, 3), stretch=(100, 4100), offset=-200, gamma=2)
    expected = 255 * ((field()[[7, 3, 2]] - 300.0) / 4000) ** 0.5
    assert_allclose(read_chip(chip, settle_rendering([chip], options)).rgb, expected, atol=0.51)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"bands": (4, 3, 2)}, "only 3"), ({"stretch": (9, 1)}, "must rise"), ({"gamma": 0}, "Gamma")],
)
def test_impossible_options(write, picture, options, message):
    with pytest.raises(ImageryError, match=message):
        settle_rendering([write("a.tif", picture)], RenderingOptions(**options))


def test_the_commonest_kind_decides_and_bad_files_are_passed_over(write, picture, field, tmp_path):
    gone = Chip(tmp_path / "gone.tif", "gone.tif")
    chips = [gone, write("a.tif", picture), write("b.tif", field()), write("c.tif", field(1))]
    assert settle_rendering(chips) == settle_rendering(chips[::-1]) == settle_rendering(chips[2:])
    with pytest.raises(ImageryError, match=r"gone\.tif: There is no such file"):
        settle_rendering([gone])
