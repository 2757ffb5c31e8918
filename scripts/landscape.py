"""A seeded drawing of a coast as an aircraft would see it, at one metre a pixel."""

from collections.abc import Callable, Iterator

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.features import rasterize
from scipy import ndimage
from shapely import LineString, Point, Polygon, affinity, box

from scripts.canvas import HEIGHT, WIDTH, Canvas, Colour

CLASSES = ("farmland", "forest", "industrial", "orchard", "residential", "water")
# Land use in cells of 256 m: f farmland, F forest, I industrial, o orchard, R residential.
PLAN = (
    "FFFFFfffooff",
    "FFFFffffooof",
    "FFfffRRRRRff",
    "FfoofRRRRIII",
    "ffoofRRIIIII",
    "fffffRIIIIII",
    "FffFFRIIIIII",
    "FFFFFFffffff",
)
PAVED = ("residential", "industrial")
USES = dict(zip("fFIoR", CLASSES, strict=False))
CROPS = [
    (196, 176, 124), (178, 160, 104), (112, 136, 72), (88, 120, 62), (140, 152, 84),
    (146, 118, 88), (164, 138, 104), (100, 130, 76), (204, 188, 136), (76, 108, 60),
]  # fmt: skip
TILES = [
    (172, 104, 78),
    (150, 92, 72),
    (120, 118, 120),
    (92, 92, 98),
    (186, 132, 100),
    (190, 186, 180),
]
SHEETS = [(226, 226, 222), (200, 204, 206), (170, 176, 182), (214, 208, 194), (116, 146, 178)]
PAINT = [(235, 235, 235), (40, 42, 48), (170, 50, 44), (60, 90, 150), (170, 174, 180)]
ASPHALT, CONCRETE, LAWN = (98, 98, 100), (158, 155, 148), (104, 124, 76)


class Landscape:
    """Once it is drawn, `truth` holds each pixel's index into CLASSES."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.canvas = Canvas(self.random)
        self.truth = np.zeros((HEIGHT, WIDTH), np.uint8)
        self.sea, self.river = self._coast()
        self.shore = self.sea.buffer(42).union(self.river.buffer(22))
        shapely.prepare(self.shore)

    def draw(self) -> NDArray[np.uint8]:
        """(height, width, 3) true colour."""
        districts = list(self._districts())
        shapes = [(district, CLASSES.index(use)) for district, use in districts]
        rasterize(shapes, out=self.truth)
        builders = {
            "farmland": (self._field, 190),
            "orchard": (self._orchard, 210),
            "residential": (self._homes, 125),
            "industrial": (self._works, 135),
        }
        for district, use in districts:
            if use in builders:
                self._develop(district, *builders[use], paved=use in PAVED)
        roads = shapely.union_all([d.boundary for d, use in districts if use in PAVED])
        self.canvas.stroke(roads, (172, 168, 158), 13)
        self.canvas.stroke(roads, ASPHALT, 9)
        self._forest()
        self._water(roads)
        return self.canvas.photograph()

    def _coast(self) -> tuple[Polygon, Polygon]:
        along = np.linspace(0, 1, 240)
        phase = self.random.uniform(0, 1, 4)
        bays = 70 * np.sin(9 * along + phase[0]) + 22 * np.sin(27 * along + phase[1])
        coast = np.c_[1500 + 1700 * along + bays, 2150 - 1350 * along**0.8 + bays]
        bends = 95 * np.sin(13 * along + phase[2]) + 26 * np.sin(31 * along + phase[3])
        course = np.c_[620 + 1330 * along + bends, -80 + 2050 * along - 0.6 * bends]
        reaches = [
            LineString(course[i : i + 2]).buffer(12 + 22 * along[i] ** 2) for i in range(239)
        ]
        return Polygon([*coast, (3400, 2400)]), shapely.union_all(reaches)

    def _districts(self) -> Iterator[tuple[Polygon, str]]:
        cells = [(col, row) for row in range(len(PLAN)) for col in range(len(PLAN[0]))]
        seeds = (np.array(cells) + self.random.uniform(0.15, 0.85, (len(cells), 2))) * 256
        frame = box(-40, -40, WIDTH + 40, HEIGHT + 40)
        plots = shapely.voronoi_polygons(shapely.multipoints(seeds), extend_to=frame, ordered=True)
        merged: dict[tuple[str, int, int], list[Polygon]] = {}
        for (col, row), plot in zip(cells, plots.geoms, strict=True):
            merged.setdefault((USES[PLAN[row][col]], col // 3, row // 3), []).append(plot & frame)
        for (use, *_), parts in merged.items():
            for district in shapely.get_parts(shapely.union_all(parts)):
                yield district, use

    def _develop(
        self, district: Polygon, build: Callable[[Polygon], None], length: float, paved: bool
    ) -> None:
        """Cut a district into parcels on a grid of its own, and build on each."""
        self.canvas.angle = self.random.uniform(-35, 35)
        self.canvas.fill(district, ASPHALT if paved else (150, 144, 108), turned=False)
        local = affinity.rotate(district, -self.canvas.angle, origin=(0, 0))
        left, top, right, bottom = local.bounds
        dry = local - affinity.rotate(self.shore, -self.canvas.angle, origin=(0, 0))
        while top < bottom:
            depth = 62 if build == self._homes else length * self.random.uniform(0.5, 0.95)
            x = left - self.random.uniform(0, length)
            while x < right:
                width = length * self.random.uniform(0.55, 1.35)
                plot = box(x, top, x + width, top + depth).buffer(-4 if paved else -1.2)
                for parcel in shapely.get_parts(plot & (dry if paved else local)):
                    if parcel.area > 30:
                        build(parcel)
                x += width
            top += depth

    def _pick(self, colours: list[Colour], spread: float = 7) -> Colour:
        colour = self.random.choice(colours) + self.random.normal(0, spread)
        return tuple((colour + self.random.normal(0, 2, 3)).clip(0, 255).astype(int).tolist())

    def _field(self, parcel: Polygon) -> None:
        crop = self._pick(CROPS)
        self.canvas.fill(parcel, crop)
        left, top, right, bottom = parcel.bounds
        inner, gap = parcel.buffer(-4), self.random.uniform(3, 7)
        if right - left > bottom - top:
            furrows = [[(left, y), (right, y)] for y in np.arange(top, bottom, gap)]
        else:
            furrows = [[(x, top), (x, bottom)] for x in np.arange(left, right, gap)]
        for furrow in shapely.linestrings(furrows):
            shade = tuple(int(value * self.random.uniform(0.88, 0.9)) for value in crop)
            self.canvas.stroke(furrow & inner, self._pick([shade], 4), gap / 3, turned=True)
        if self.random.random() < 0.4:
            start = self.random.uniform(0, parcel.length / 2)
            for along in np.arange(start, start + parcel.length / 3, 5):
                spot = parcel.exterior.interpolate(along)
                self.canvas.plant(spot.x, spot.y, self.random.uniform(2, 5.5))

    def _orchard(self, parcel: Polygon) -> None:
        self.canvas.fill(parcel, self._pick([(170, 146, 110), (156, 140, 100), (140, 142, 92)]))
        left, top, right, bottom = parcel.bounds
        gap = self.random.uniform(8, 10.5)
        x, y = np.meshgrid(np.arange(left, right, gap * 0.85), np.arange(top, bottom, gap * 1.15))
        keep = shapely.contains_xy(parcel.buffer(-3), x, y) & (self.random.random(x.shape) > 0.03)
        for spot in zip(x[keep], y[keep], strict=True):
            self.canvas.plant(*spot, gap * self.random.uniform(0.29, 0.36))

    def _homes(self, block: Polygon) -> None:
        self.canvas.fill(block, (176, 172, 162))
        gardens = block.buffer(-1.5)
        left, top, right, bottom = block.bounds
        for x in np.arange(left + 1, right, 18):
            for kerb, inward in ((top, 1), (bottom, -1)):
                garden = box(x, kerb, x + 17.5, (top + bottom) / 2)
                self.canvas.fill(garden & gardens, self._pick([LAWN, LAWN, (132, 134, 90)]))
                width, depth, setback = self.random.uniform((10, 9, 5), (14, 12, 7.5))
                front = kerb + inward * setback
                house = box(x + 1.5, front, x + 1.5 + width, front + inward * depth)
                if gardens.contains(house):
                    self.canvas.fill(box(x + 3, kerb, x + 6.5, front), (184, 180, 172))
                    roof = self._pick(TILES)
                    self.canvas.house(house, roof)
                    if self.random.random() < 0.5:
                        wing = box(
                            x + width - 4,
                            front + inward * 4,
                            x + 1.5 + width,
                            front + inward * (depth + 4),
                        )
                        self.canvas.house(wing, roof)
                    elif self.random.random() < 0.3:
                        pool = box(
                            x + 5,
                            front + inward * (depth + 2),
                            x + 11,
                            front + inward * (depth + 5),
                        )
                        self.canvas.fill(pool, (92, 178, 200))
                    if self.random.random() < 0.5:
                        self._car(x + 3.8, kerb + inward * 2.5 - 2)
                spot = Point(
                    x + self.random.uniform(0, 18), kerb + inward * self.random.choice([1, 24, 26])
                )
                if self.random.random() < 0.8 and block.contains(spot):
                    self.canvas.plant(spot.x, spot.y, self.random.uniform(2.5, 5.5))

    def _car(self, x: float, y: float, length: float = 4.2) -> None:
        self.canvas.fill(box(x, y, x + 1.6, y + length), self._pick(PAINT), height=1.5)

    def _works(self, yard: Polygon) -> None:
        self.canvas.fill(yard, self._pick([CONCRETE, (136, 134, 130), (166, 158, 144)]))
        left, top, right, bottom = yard.bounds
        inner = yard.buffer(-2)
        if self.random.random() < 0.15:
            for x in np.arange(left + 16, right, 29):
                for y in np.arange(top + 16, bottom, 29):
                    if inner.contains(tank := Point(x, y).buffer(11)):
                        self.canvas.fill(tank, (190, 190, 188), height=9)
                        self.canvas.fill(tank.buffer(-1.2), self._pick(SHEETS[:2]), height=9)
            return
        for y in (bottom - 8, bottom - 18):
            for x in np.arange(left + 4, right - 4, 3):
                if self.random.random() < 0.6 and inner.contains(Point(x, y + 2)):
                    self._car(x, y)
        x = left + 6
        while x < right - 20:
            width = min(self.random.uniform(32, 95), right - 6 - x)
            shed = box(
                x, top + self.random.uniform(5, 10), x + width, bottom - self.random.uniform(22, 34)
            )
            while shed.area > 250 and not inner.contains(shed):
                shed = affinity.scale(shed, 0.85, 0.85)
            if inner.contains(shed):
                self.canvas.shed(shed, self._pick(SHEETS))
            x += width + self.random.uniform(7, 14)

    def _forest(self) -> None:
        wooded = self.truth == CLASSES.index("forest")
        reach = ndimage.uniform_filter(np.float32(wooded), 90) + 0.09 * self.canvas.noise(70)
        farmed = self.truth == CLASSES.index("farmland")
        forest = wooded | (farmed & (reach > 0.3))
        self.truth[forest] = CLASSES.index("forest")
        banks = rasterize([self.river.buffer(20)], self.truth.shape).astype(bool)
        self.canvas.wood(forest | banks)

    def _water(self, roads: shapely.Geometry) -> None:
        sea = rasterize([self.sea], self.truth.shape).astype(bool)
        river = rasterize([self.river], self.truth.shape).astype(bool)
        self.truth[sea | river] = CLASSES.index("water")
        crossings = shapely.get_parts(shapely.line_merge(roads & self.river.buffer(24)))
        bridges = [
            span.buffer(5)
            for span in crossings
            if span.length < 150 and span.distance(self.sea) > 80
        ]
        self.canvas.flood(sea, river, rasterize(bridges, self.truth.shape).astype(bool))
