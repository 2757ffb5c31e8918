import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fsrs_core.imagery import PixelWindow
from fsrs_core.mapping.grid import Grid, Size


def sizes(smallest, largest):
    return st.builds(Size, st.integers(smallest, largest), st.integers(smallest, largest))


grids = st.builds(Grid, sizes(1, 50), sizes(1, 30), sizes(4, 30))


def mask(grid, window):
    covered = np.zeros(grid.scene[::-1], bool)
    covered[window.row : window.row + window.height, window.col : window.col + window.width] = True
    return covered


def cells(grid):
    return range(grid.shape[0] * grid.shape[1])


@given(grids)
def test_every_pixel_lies_in_one_cell_and_is_found_there(grid):
    assert (sum(mask(grid, grid.extent(cell)).astype(int) for cell in cells(grid)) == 1).all()
    for cell in cells(grid):
        col, row, width, height = grid.extent(cell)
        assert grid.cell_at(col, row) == grid.cell_at(col + width - 0.1, row + height - 0.1) == cell
    assert grid.cell_at(-0.1, 0) is grid.cell_at(0, grid.scene.height) is None


@given(grids)
def test_windows_are_whole_within_the_scene_and_show_their_cell(grid):
    full = np.prod(np.minimum(grid.window_size, grid.scene))
    for cell in cells(grid):
        window, extent = grid.window(cell), grid.extent(cell)
        assert mask(grid, window).sum() == full
        shared = np.prod(np.minimum(window[2:], extent[2:]))
        assert (mask(grid, window) & mask(grid, extent)).sum() == shared


def test_an_overlapping_window_is_centred_on_its_cell():
    grid = Grid(Size(100, 100), Size(40, 40), Size(10, 10))
    assert grid.window(grid.cell_at(55, 45)) == (35, 25, 40, 40)


@given(grids, st.integers(0, 49), st.integers(0, 49), sizes(1, 9))
def test_cells_seeing_a_box_are_those_whose_window_overlaps_it(grid, col, row, size):
    box = PixelWindow(col, row, *size)
    expected = [(mask(grid, grid.window(cell)) & mask(grid, box)).any() for cell in cells(grid)]
    assert grid.cells_seeing([box]).ravel().tolist() == expected
