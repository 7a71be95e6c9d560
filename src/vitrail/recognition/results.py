"""From a finished search to what users are given."""

from collections.abc import Sequence

import numpy as np

from vitrail.core.arrays import Array
from vitrail.recognition.catalogue import Catalogue
from vitrail.recognition.detections import Detection, RegionMatch
from vitrail.recognition.geometry import boxes_around, posed
from vitrail.recognition.models import Model
from vitrail.recognition.search import Search
from vitrail.regions.outlines import polygons_of

TEMPERATURE = 2.0  # the odds were fitted on little data, and are surer than they should be


def confidence_of(odds: float) -> float:
    """Log odds as a number in 0..1."""
    return float(np.exp(-np.logaddexp(0, -odds / TEMPERATURE)))


def detections_of(
    search: Search,
    models: Sequence[Model],
    catalogue: Catalogue,
    origin: tuple[int, int],
    picture: Array,
    min_confidence: float,
) -> tuple[Detection, ...]:
    """The winners as detections. The search ran on the part of the picture that starts at `origin`."""
    shift, frame = np.array([[1, 0, origin[0]], [0, 1, origin[1]], [0, 0, 1]]), picture.shape[1::-1] * 2
    found = []
    for winner in search.winners:
        confidence, proposal = confidence_of(winner.odds), search.checked[winner.pose]
        if confidence < min_confidence:
            break
        model, pose = models[proposal["model"]], shift @ proposal["pose"] / proposal["pose"][2, 2]
        x0, y0, x1, y1 = model.box
        rival = models[search.checked[winner.runner_up]["model"]].name, confidence_of(winner.runner_up_odds)
        detection = Detection(
            name=model.name,
            confidence=confidence,
            xyxy=np.clip(boxes_around(posed(model.hull, pose)), 0, frame),
            pose=pose,
            outline=posed(model.outline, pose),
            corners=posed(np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]), pose),
            model=int(proposal["model"]),
            matches=_matches(search, catalogue, proposal["members"][: proposal["count"]], origin),
            runner_up=rival if winner.runner_up >= 0 else None,
        )
        found.append(detection)
    return tuple(found)


def _matches(
    search: Search, catalogue: Catalogue, members: Array, origin: tuple[int, int]
) -> tuple[RegionMatch, ...]:
    known = polygons_of(catalogue.labels.outlines.take(search.candidates["label"][members]))
    seen = polygons_of(search.regions.outlines.take(search.candidates["region"][members])) + origin
    return tuple(map(RegionMatch, known, seen, search.ranking.probability[members].tolist()))
