import io
import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from support.regions import assert_valid, patches, quadrants

import vitrail
from vitrail.drawing.regions import LEAD, label_picture, palette
from vitrail.regions import adjacency, appearance, arcs, greedy, merging

every_method = pytest.mark.parametrize("method", ["hierarchy", "felzenszwalb", "energy"])


@every_method
@pytest.mark.parametrize("connectivity", [4, 8])
def test_every_small_shape_gives_a_valid_result(method, connectivity):
    for seed, shape in enumerate([*itertools.product(range(1, 10), repeat=2), (1, 200), (200, 1)]):
        min_size = (1, 3, 20, 50)[seed % 4]
        found = vitrail.segment(
            patches(seed, *shape), method=method, min_size=min_size, connectivity=connectivity
        )
        assert found.labels.shape == shape
        assert_valid(found.labels, min_size, connectivity)
        assert found.graph().vertex_attributes["area"].sum() == found.labels.size


@pytest.mark.parametrize("shape", [(1, 200_000), (200_000, 1)])
def test_a_long_line_of_pixels_is_segmented(shape):
    halves = (np.arange(200_000) >= 100_000).reshape(shape)
    assert np.array_equal(vitrail.segment(halves).labels, halves)


@every_method
@pytest.mark.parametrize("seed", range(6))
def test_pixels_outside_the_mask_are_left_out_and_change_nothing(method, seed):
    random = np.random.default_rng(seed)
    mask = np.kron(random.random((8, 10)) < 0.6, np.ones((5, 5), bool)) & (random.random((40, 50)) < 0.95)
    mask[:5] = False
    picture = patches(seed, 40, 50)
    options = {"method": method, "min_size": 10 * seed, "mask": mask}
    found = vitrail.segment(picture, **options)
    assert np.array_equal(found.labels >= 0, mask)
    assert_valid(found.labels, 10 * seed)
    assert np.array_equal(
        vitrail.segment(np.where(mask[..., None], picture, 255), **options).labels, found.labels
    )
    assert found.graph().vertex_attributes["area"].sum() == mask.sum()


@every_method
def test_an_empty_mask_gives_no_regions_and_a_full_one_changes_nothing(method):
    picture = patches(0)
    empty, full = (vitrail.segment(picture, method=method, mask=np.full((24, 30), value)) for value in (0, 1))
    assert len(empty) == empty.graph().vertex_count == empty.picture().max() == 0
    assert np.array_equal(full.labels, vitrail.segment(picture, method=method).labels)


def test_a_cut_never_joins_the_pieces_of_a_mask():
    mask = np.ones((24, 30), bool)
    mask[:, 15] = False
    assert np.array_equal(vitrail.segment(patches(0), mask=mask).cut(1).labels[0, 14:17], [0, -1, 1])


@pytest.mark.parametrize("kind", ["ones.png", "grey.jpg", "alpha.png", "bits.png", "deep.png"])
def test_a_mask_file_means_what_it_shows(kind, tmp_path):
    inside = np.hypot(*(np.indices((24, 30)) - 12)) < 9
    byte = inside.astype(np.uint8)
    stored = {"ones.png": byte, "grey.jpg": byte * 255, "alpha.png": np.dstack([byte * 0, byte * 255])}
    Image.fromarray((stored | {"bits.png": inside, "deep.png": inside.astype(np.uint16)})[kind]).save(
        tmp_path / kind
    )
    assert np.array_equal(vitrail.segment(patches(0), mask=tmp_path / kind).labels >= 0, inside)


@every_method
def test_layout_changes_nothing_and_compiles_nothing(method):
    picture = patches(0)
    mask = np.ones((24, 30), bool)
    expected = vitrail.segment(picture, method=method).labels
    frozen = picture.copy()
    frozen.flags.writeable = False
    mask.flags.writeable = False
    strided = np.repeat(picture, 2, axis=1)[:, ::2]
    big_endian = (picture.astype(int) * 257).astype(">u2")
    for array in (frozen, strided, np.asfortranarray(picture), big_endian, picture / 255):
        before = array.copy()
        for limit in (None, mask, np.asfortranarray(mask)):
            found = vitrail.segment(array, method=method, mask=limit, min_size=np.int16(20))
            assert np.array_equal(found.labels, expected)
            found.graph()
        assert np.array_equal(array, before)
    kernels = arcs._weigh, greedy._sweep, greedy._number, adjacency._walk_all, appearance._accumulate
    assert all(len(kernel.signatures) <= 1 for kernel in (*kernels, merging._merge_all))


def test_threads_agree_with_one_call():
    def run(_):
        return vitrail.segment(patches(0, 80, 80), method="energy", temperature=1).labels

    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(labels, run(0)) for labels in pool.map(run, range(8)))


def test_a_result_outlives_the_callers_array_and_can_be_pickled():
    picture, _ = quadrants(40)
    found = vitrail.segment(picture)
    picture[:] = 0
    again = pickle.loads(pickle.dumps(found))
    assert again.graph().vertex_attributes["colour"][0].tolist() == [200, 30, 30]
    assert repr(again.cut(2)) == "Segmentation(2 regions, 40x40)"


def test_regions_are_drawn_in_their_colours():
    picture, truth = quadrants(40)
    shown = np.asarray(Image.open(io.BytesIO(vitrail.segment(picture)._repr_png_())))
    assert np.array_equal(shown[::30, ::30], picture[::30, ::30])
    assert tuple(shown[19, 5]) == LEAD
    assert np.array_equal(label_picture(truth), palette(50)[truth])
    assert np.array_equal(label_picture(truth - 1, picture)[0, 0], picture[0, 0])
    assert len(np.unique(palette(200), axis=0)) == 200


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "slic"}, "method is 'slic'"),
        ({"k": 300}, "k is an option of the method felzenszwalb or energy"),
        ({"method": "felzenszwalb", "regions": 3}, "regions is an option of the method hierarchy"),
        ({"method": "felzenszwalb", "k": -1}, "k must be"),
        ({"method": "energy", "temperature": float("nan")}, "temperature must be"),
        ({"method": "energy", "metric": "hsv"}, "metric is 'hsv'"),
        ({"sigma": 1e9}, "sigma must be"),
        ({"min_size": 2.5}, "min_size must be"),
        ({"seed": -1}, "seed must be"),
        ({"connectivity": 6}, "connectivity must be"),
        ({"regions": 0}, "regions must be"),
        ({"level": float("nan")}, "level must be"),
        ({"level": "fine"}, "level must be"),
        ({"regions": 3, "level": 1}, "not both"),
        ({"mask": np.ones((5, 7))}, "the mask is 7x5, but the picture is 30x24"),
        ({"mask": np.full((24, 30), np.nan)}, "finite"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(vitrail.InputError, match=message):
        vitrail.segment(patches(0), **options)
