import io

import numpy as np
import pytest
from PIL import Image

from fsrs_core.errors import ImageryError
from fsrs_core.imagery import RenderingOptions
from fsrs_core.mapping.scene import Scene
from fsrs_core.mapping.tiles import Pyramid, scene_rendering


def test_every_level_shows_the_same_place_and_nothing_past_the_edge(write_scene, tmp_path):
    pixels = np.full((3, 256, 4200), 60, np.uint8)
    pixels[0, :, 4096:] = 200
    scene = Scene.open(write_scene(tmp_path / "long.tif", pixels))
    pyramid = Pyramid(scene, scene_rendering(scene, RenderingOptions()), tmp_path / "tiles")
    pyramid.prepare()

    def shown(level, x, y):
        col, across = divmod(x >> level, 512)
        return Image.open(io.BytesIO(pyramid.tile(level, col, 0))).getpixel((across, y >> level))

    assert pyramid.top == 4
    for level in range(5):
        assert shown(level, 4150, 128) == pytest.approx((200, 60, 60, 255), abs=16)
        assert shown(level, 4000, 128) == pytest.approx((60, 60, 60, 255), abs=16)
        assert shown(level, 4150, 400)[3] == 0
    with pytest.raises(ImageryError, match="no such tile"):
        pyramid.tile(0, 9, 0)
