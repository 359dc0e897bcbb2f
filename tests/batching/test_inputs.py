import numpy as np

import emdata
from emdata.batching.inputs import Reader
from emdata.batching.layout import Filter, select
from tests.cubes import random_cube


def test_a_lazy_cubes_pieces_are_cut_from_the_right_blocks(monkeypatch):
    monkeypatch.setattr("emdata.cube._BLOCK_BYTES", 5000)
    cube = emdata.augment(random_cube(), scr=[0, 10])
    layout, rows = select(cube, Filter(), stack=False)
    rows, reader = rows[3::4], Reader(layout.cube, ["hrrp"])
    assert reader.grain.angles == 9
    expected = cube.hrrp.values.reshape(-1, 1, 32)[rows]
    for piece in layout.pieces(rows, reader.grain):
        np.testing.assert_array_equal(reader.read(piece)["hrrp"], expected[piece.among])
