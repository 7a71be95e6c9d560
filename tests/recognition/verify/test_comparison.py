"""What the network is shown of a pose, and the parts that a detection says are missing or unexplained."""

import cv2
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from support.finding import MODELS, scene_with
from support.verifying import KINDS, laid, state

import vitrail
from vitrail.drawing import samples
from vitrail.recognition.features.level_sets import DARK
from vitrail.recognition.verify import comparison
from vitrail.recognition.verify.workspace import LUMA, MASK, MID_GREY


@pytest.mark.parametrize("size", [36, 100])
@pytest.mark.parametrize("kind", KINDS)
def test_each_channel_is_its_definition(kind, size):
    at = laid(kind, size, size)
    compared = comparison.compare(at.foreground, at.found, at.pyramid, True)
    detail = compared.detail
    vars(at).update(state())
    predicted, seen = (np.moveaxis(one, 0, 2) for one in (at.predicted, at.seen))
    centred = predicted - np.average(predicted, (0, 1), at.weight)
    axis = np.tensordot(at.weight * at.planes[LUMA], centred, 2)
    for _ in range(2):
        axis = np.tensordot(at.weight * (centred @ axis), centred, 2)
    axis /= np.linalg.norm(axis)
    along = centred @ axis
    scale = 1 / (np.sqrt((at.weight * along**4).sum() / (at.weight * along**2).sum()) + comparison.NOISE)
    difference = (seen - predicted) * at.inside[..., None] * scale
    mask = 1 + at.planes[MASK] / 127.5
    colourful = 0 if at.foreground.one_colour else 2.5 * mask
    rows, columns = np.indices(mask.shape) - (np.array(mask.shape)[:, None, None] - 1) / 2
    shift = (
        np.hypot(at.u * at.work["unit"] - columns, at.v * at.work["unit"] - rows) * 24 / np.sqrt(mask.size)
    )
    expected = [
        along * scale,
        along * scale + difference @ axis,
        2 * difference @ axis,
        2 * scale * np.linalg.norm(np.cross(centred, axis), axis=2),
        2 * np.linalg.norm(np.cross(difference, axis), axis=2),
        at.planes[LUMA] / MID_GREY,
        np.where(at.depth == 0, 2 * mask - 1, mask),
        np.where(at.inside, shift, -1),
        *(colourful * at.planes[1:3] / (at.planes[LUMA] + MID_GREY + 2 * DARK)),
        *(colourful * at.inside * at.seen[1:] / at.work["gains"][1] / (at.seen[0] + DARK)),
    ]
    np.testing.assert_allclose(
        detail, np.dstack(expected).clip(-comparison.LIMIT, comparison.LIMIT), atol=0.01
    )
    within = detail[..., comparison.COVER] > comparison.WITHIN_HULL
    squares = (detail[..., [comparison.DIFFERENCE, comparison.DIFFERENCE_OFF_AXIS]] ** 2).sum(2) * within
    spots = gaussian_filter(squares, comparison.SPOT / 3, mode="mirror", radius=comparison.SPOT // 2)
    usual = [spots[within].mean(), np.quantile(spots[within], comparison.USUAL)]
    assert compared.errors == pytest.approx([spots.max(), *usual], rel=0.2)  # The last two are from a sample.
    assert compared.errors[0] == pytest.approx(spots.max(), rel=1e-3)


def on_paper(model, size=130):
    return samples.pasted(
        np.full((200, 200, 3), 235, np.uint8), model, samples.pose_of(model, (100, 100), size)
    )


def plate(*boxes):
    def paint(pen):
        pen.rectangle((0, 0, 999, 999), samples.WHITE, samples.BLUE, 70)
        pen.polygon([(150, 850), (500, 850), (150, 550)], samples.RED)
        for box in boxes:
            pen.rectangle(box, samples.BLACK)

    return samples.drawing(paint)


def centres(parts):
    return [((part.min(0) + part.max(0)) / 2).tolist() for part in parts]


def test_a_part_that_is_gone_is_missing_and_a_new_one_is_unexplained():
    model = plate((200, 200, 400, 300))
    same = vitrail.find(model, on_paper(model))[0]
    assert same.missing == same.unexplained == ()
    other = vitrail.find(model, on_paper(plate((650, 600, 750, 800))), min_confidence=0)[0]
    assert other.confidence < 0.5
    for found in other, vitrail.Detection.from_dict(other.to_dict()):
        np.testing.assert_allclose(centres(found.missing), [(74, 67.5)], atol=2)
        np.testing.assert_allclose(centres(found.unexplained), [(126, 126)], atol=2)


def test_explain_names_and_draws_those_parts():
    why = vitrail.Library({"plate": plate((200, 200, 400, 300))}).explain(
        on_paper(plate((650, 600, 750, 800))), "plate"
    )
    assert "1 missing part and 1 unexplained part" in why.text
    np.testing.assert_allclose(centres(why.missing + why.unexplained), [(74, 67.5), (126, 126)], atol=2)
    for colour in (255, 0, 0), (0, 255, 255):
        assert (np.hsplit(why.picture, 2)[1] == colour).all(2).sum() > 50


def test_a_part_that_is_set_a_little_elsewhere_still_fits():
    found = vitrail.find(
        plate((200, 200, 600, 300)), on_paper(plate((215, 230, 615, 330))), min_confidence=0
    )[0]
    assert found.missing == found.unexplained == ()


def test_a_picture_without_colour_is_searched_by_shape():
    placed = [(name, (70 + 110 * index, 150), 80, 20 * index) for index, name in enumerate(MODELS)]
    grey = cv2.cvtColor(scene_with(*placed, size=(800, 300))[0], cv2.COLOR_RGB2GRAY)
    assert sorted(vitrail.find(MODELS, grey).names) == sorted(MODELS)
