"""Colour and height of the ground, and the sunlit photograph that they make."""

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage
from shapely import Polygon, box

WIDTH, HEIGHT = 3072, 2048
Colour = tuple[int, ...]
Grid = NDArray[np.float32]
Mask = NDArray[np.bool_]
_FINE = 2  # Shapes are drawn this much finer, for smooth edges.


class Canvas:
    """Shapes are given on a district's own grid, turned by `angle` degrees from the scene's."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.angle = 0.0
        self._colour = Image.new("RGB", (WIDTH * _FINE, HEIGHT * _FINE), (84, 100, 62))
        self._height = Image.new("L", self._colour.size)
        self._crowns = np.zeros((HEIGHT, WIDTH), np.float32)  # Radius, at each tree's centre.
        self._sea = self._river = self._bridges = self._woods = np.zeros((HEIGHT, WIDTH), bool)

    def noise(self, size: float, octaves: int = 3) -> Grid:
        """Smooth blotches about `size` pixels across, with a deviation of one."""
        total = np.zeros((HEIGHT, WIDTH), np.float32)
        for octave in range(octaves):
            step = size / 2**octave
            shape = int(HEIGHT / step) + 2, int(WIDTH / step) + 2
            coarse = Image.fromarray(self.random.standard_normal(shape, np.float32))
            total += np.asarray(coarse.resize((WIDTH, HEIGHT), Image.BICUBIC)) * 0.6**octave
        return total / total.std()

    def _outlines(self, shape: shapely.Geometry, turned: bool) -> list[list[tuple[float, float]]]:
        place = Affine.scale(_FINE) @ Affine.rotation(self.angle if turned else 0)
        parts = [shapely.get_coordinates(part) for part in shapely.get_parts(shape)]
        return [[place @ xy for xy in part.tolist()] for part in parts if len(part) > 1]

    def fill(self, shape: Polygon, colour: Colour, height: float = 0, turned: bool = True) -> None:
        for outline in self._outlines(shape, turned):
            ImageDraw.Draw(self._colour).polygon(outline, colour)
            if height:
                ImageDraw.Draw(self._height).polygon(outline, int(height * 10))

    def stroke(
        self, lines: shapely.Geometry, colour: Colour, width: float, turned: bool = False
    ) -> None:
        for line in self._outlines(lines, turned):
            ImageDraw.Draw(self._colour).line(line, colour, round(width * _FINE))

    def house(self, walls: Polygon, roof: Colour) -> None:
        """A hipped roof, lit from the south-east."""
        left, top, right, bottom = walls.bounds
        hip = min(right - left, bottom - top) / 2
        ridge = box(left + hip, top + hip, right - hip, bottom - hip).bounds
        eaves = [(left, top), (right, top), (right, bottom), (left, bottom)]
        peaks = [(ridge[x], ridge[y]) for x, y in ((0, 1), (2, 1), (2, 3), (0, 3))]
        for side, light in enumerate((0.78, 1.04, 1.16, 0.88)):
            slope = Polygon([eaves[side - 3], eaves[side], peaks[side], peaks[side - 3]])
            self.fill(slope, _lit(roof, light), height=4.5)

    def shed(self, walls: Polygon, roof: Colour) -> None:
        """A ribbed flat roof, with skylights or vents."""
        left, top, right, bottom = walls.bounds
        self.fill(walls, _lit(roof, 0.85), height=7)
        bays = np.linspace(left + 0.6, right - 0.6, 2 * self.random.integers(1, 4) + 1)
        for bay in range(len(bays) - 1):
            slope = box(bays[bay], top + 0.6, bays[bay + 1], bottom - 0.6)
            self.fill(slope, _lit(roof, (0.93, 1.02)[bay % 2]))
            middle, light = slope.centroid.x, self.random.choice([0.68, 1.15])
            for y in np.arange(top + 5, bottom - 5, 8):
                if self.random.random() < 0.7:
                    self.fill(box(middle - 1.5, y, middle + 1.5, y + 1.2), _lit(roof, light))

    def plant(self, x: float, y: float, radius: float) -> None:
        col, row = map(round, Affine.rotation(self.angle) @ (x, y))
        if 0 <= col < WIDTH and 0 <= row < HEIGHT:
            self._crowns[row, col] = radius

    def wood(self, where: Mask) -> None:
        self._woods = where
        density = 0.02 + 0.004 * self.noise(60)
        trunks = self.random.random(where.shape, np.float32) < density
        radii = self.random.uniform(3.5, 7.5, where.shape)
        self._crowns[where] = (trunks * radii)[where]

    def flood(self, sea: Mask, river: Mask, bridges: Mask) -> None:
        self._sea, self._river, self._bridges = sea, river, bridges

    def photograph(self) -> NDArray[np.uint8]:
        rgb = np.asarray(self._colour.reduce(_FINE), np.float32).copy()
        height = np.asarray(self._height.reduce(_FINE), np.float32) / 10
        rgb[self._woods] = (62, 78, 48)
        rgb *= (1 + 0.035 * self.noise(90, 5) + 0.02 * self.noise(3, 1))[..., None]
        wet = self._add_water(rgb)
        self._crowns[wet | self._bridges | (height > 0)] = 0
        height[wet] = 0
        self._add_trees(rgb, height)
        shadow = np.zeros_like(height)
        for step in range(1, 7):
            ahead = np.pad(height, (0, 8))[step:, round(step * 0.7) :][:HEIGHT, :WIDTH]
            shadow = np.maximum(shadow, ((ahead - 1.7 * step - height) / 1.5).clip(0, 1))
        rgb *= 1 - shadow[..., None] * np.float32([0.56, 0.52, 0.42])
        rgb = ndimage.gaussian_filter(rgb, (0.45, 0.45, 0)) * 0.97 + (6, 8, 9)  # Lens and haze.
        return rgb.clip(0, 255).astype(np.uint8)

    def _add_water(self, rgb: Grid) -> Mask:
        """Paint beach, sea, surf, river and bridges. Returns where nothing grows."""
        offshore = ndimage.distance_transform_edt(self._sea) - ndimage.distance_transform_edt(
            ~self._sea
        )
        offshore = offshore.astype(np.float32) + 3 * self.noise(40)
        grain = self.noise(4, 2)
        _blend(rgb, np.float32([214, 200, 166]) + 4 * grain[..., None], (offshore + 40) / 8)
        depth = offshore * (1 + 0.18 * self.noise(220, 4))
        shades = np.array(
            [(168, 180, 156), (92, 156, 150), (48, 112, 126), (30, 76, 104), (24, 58, 88)]
        )
        water = np.stack([np.interp(depth, (0, 22, 90, 260, 700), band) for band in shades.T], -1)
        rows, cols = np.ogrid[:HEIGHT, :WIDTH]
        swell = np.sin((rows + 0.7 * cols) / 2.4 + 2.2 * self.noise(45))
        water += (1.8 * swell + 1.6 * grain)[..., None]
        _blend(rgb, water, offshore / 5)
        breakers = np.sin(offshore / 3.2 + self.noise(30)) + 0.35 * grain - offshore / 45 - 0.45
        _blend(rgb, np.float32([236, 242, 240]), breakers * (offshore > 2))
        current = ndimage.gaussian_filter(np.float32(self._river), 1.5)
        stream = np.float32([58, 104, 108]) + 1.5 * grain[..., None]
        _blend(rgb, stream, current * (1 - offshore / 70).clip(0, 1))
        _blend(
            rgb,
            np.float32([132, 130, 128]),
            ndimage.gaussian_filter(np.float32(self._bridges), 0.6),
        )
        return (offshore > -38) | self._river

    def _add_trees(self, rgb: Grid, height: Grid) -> None:
        """Each pixel belongs to the nearest trunk, whose crown is a rough dome."""
        distance, nearest = ndimage.distance_transform_edt(self._crowns == 0, return_indices=True)
        trunk = tuple(nearest)
        radius = self._crowns[trunk]
        leaves = self.noise(2, 1)
        dome = np.sqrt((radius**2 - distance**2).clip(0)) * (1 + 0.12 * leaves)
        southward, eastward = np.gradient(dome)
        light = (1 - 0.2 * southward - 0.14 * eastward).clip(0.5, 1.45) + 0.05 * leaves
        kind = (0.55 * self.noise(160) + 0.7 * self.random.standard_normal(dome.shape))[trunk]
        foliage = np.float32([62, 90, 52]) + kind[..., None] * np.float32([11, 11, 4])
        cover = (radius - distance + 0.3 * leaves + 0.4).clip(0, 1)
        _blend(rgb, foliage * light[..., None], cover)
        np.maximum(height, (dome + 0.6 * radius) * cover, out=height, casting="unsafe")


def _lit(colour: Colour, light: float) -> Colour:
    return tuple(min(int(value * light), 255) for value in colour)


def _blend(rgb: Grid, paint: NDArray[np.floating], opacity: NDArray[np.floating]) -> None:
    rgb += (paint - rgb) * opacity.clip(0, 1)[..., None]
