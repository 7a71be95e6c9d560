"""What a pose in a drawn scene is: the model, a look-alike, neither, or too close to call."""

import cv2
import numpy as np

from vitrail.core.image import by_pixel_centres
from vitrail.recognition.geometry import boxes_around, overlaps, posed

UNSURE, CLUTTER, KIN, SAME = -1, 0, 1, 2
PRECEDENCE = [CLUTTER, KIN, UNSURE, SAME]  # for a pose that lies on two objects
RIGHT_POSE = 0.11  # of an object's size, by which its extreme points may be off
ROUGH_POSE = 0.25
ON_OBJECT = 0.3  # overlap of two boxes, from which their pictures are compared
KIN_PLACE = 0.65
VIEW = 40  # pixels along the longer side, when they are
ALIKE = 45  # grey levels, by which they may differ at any spot
NEARLY_ALIKE = 75
CHANGED = 80  # grey levels
CHANGED_AREA = 15  # pixels of a design, by which a sibling must differ
VISIBLE_AREA = 1.5  # and of the scene


def _corners(design):
    left, top, width, height = design.box
    return np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (width, height) + (left, top)


class Truth:
    """Labels poses in one scene, whose models are the `Shown` of each and a `Catalogue`."""

    def __init__(self, models, catalogue, objects, in_colour):
        self.models = models
        self.catalogue = catalogue
        self.objects = objects
        self.in_colour = in_colour
        self.boxes = np.array(
            [boxes_around(posed(_corners(one.subject.design), one.pose)) for one in objects]
        )
        self._views = {}
        self._areas = {}

    def poses(self):
        """Every model on every object of its kin, as (models, poses)."""
        pairs = [
            (index, shown.pose @ np.linalg.inv(model.pose))
            for index, model in enumerate(self.models)
            for shown in self.objects
            if shown.subject.kin == model.subject.kin
        ]
        return np.array([index for index, _ in pairs], int), np.array([pose for _, pose in pairs]).reshape(
            -1, 3, 3
        )

    def labels(self, checked):
        """One label for each aligned pose."""
        labels = np.full(len(checked), CLUTTER, np.int8)
        corners = np.array([posed(_corners(one.subject.design), one.pose) for one in self.models])
        boxes = boxes_around(posed(corners[checked["model"]], checked["pose"]))
        for shown, box in zip(self.objects, self.boxes, strict=True):
            shares = overlaps(box, boxes)
            for index in np.flatnonzero(shares > ON_OBJECT):
                label = self._label(checked[index], shown, shares[index])
                labels[index] = max(labels[index], label, key=PRECEDENCE.index)
        return labels

    def _label(self, found, shown, overlap):
        model = self.models[found["model"]]
        known = model.subject
        seen = shown.subject
        any_colour = self.catalogue.foregrounds[found["model"]].one_colour or not self.in_colour
        between = np.linalg.solve(shown.pose, found["pose"] @ model.pose)  # from one canvas to the other
        hull = posed(self.catalogue.hulls[found["model"]], np.linalg.inv(model.pose))
        error = np.abs(posed(hull, between) - hull).max() / max(known.design.box[2:])
        if known.shape == seen.shape and known is not seen and any_colour:
            return UNSURE
        if known.kin == seen.kin and known is not seen and error < RIGHT_POSE:
            scale = np.linalg.det(shown.pose[:2, :2] / shown.pose[2, 2])
            if self._changed_area(known.design, seen.design) > max(CHANGED_AREA, VISIBLE_AREA / abs(scale)):
                return KIN
        if known is seen and error < RIGHT_POSE:
            difference = 0
        elif known is seen and error < ROUGH_POSE:
            return UNSURE
        elif bool(known.design.hollow) != bool(seen.design.hollow):
            difference = 255
        else:
            difference = (
                self._difference(known.design, seen.design, between, any_colour) if overlap > 0.5 else 255
            )
        if known is seen and difference < ALIKE:
            return UNSURE if shown.recoloured and not any_colour else SAME
        if difference < (NEARLY_ALIKE if known is seen else ALIKE):
            return UNSURE
        if known is seen and overlap > KIN_PLACE and self._is_symmetric(known.design, between):
            return UNSURE
        return KIN if known.kin == seen.kin and overlap > KIN_PLACE else CLUTTER

    def _changed_area(self, known, seen):
        """How many pixels of a design's canvas its sibling has plainly changed."""
        if (known, seen) not in self._areas:
            alike = known.canvas.shape == seen.canvas.shape
            changed = cv2.absdiff(known.canvas, seen.canvas).max(2) > CHANGED if alike else np.zeros((1, 1))
            self._areas[known, seen] = cv2.erode(changed.astype(np.uint8), np.ones((2, 2), np.uint8)).sum()
        return self._areas[known, seen]

    def _is_symmetric(self, design, between):
        """Whether a rough pose lies near a rotation under which the design looks the same."""
        angle = np.arctan2(between[1, 0] - between[0, 1], between[0, 0] + between[1, 1])
        moments = cv2.moments(design.canvas[..., 3])
        centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
        for step in (np.pi / 2, np.pi / 3, 2 * np.pi / 5, np.pi / 4):
            nearest = step * round(angle / step)
            rotation = np.vstack(
                [cv2.getRotationMatrix2D(centre.tolist(), -np.degrees(nearest), 1), (0, 0, 1)]
            )
            if (
                nearest
                and abs(nearest - angle) < 0.2
                and self._difference(design, design, rotation, False) < ALIKE
            ):
                return True
        return False

    def _difference(self, known, seen, between, any_colour):
        """How much two designs differ at their worst spot, when one is laid on the other."""
        view, scale = self._view(known, any_colour)
        other, other_scale = self._view(seen, any_colour)
        warp = by_pixel_centres(other_scale @ between @ np.linalg.inv(scale))
        laid = cv2.warpPerspective(
            other, warp, view.shape[1::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        )
        square = np.ones((3, 3), np.uint8)  # Either may be off by a pixel.
        excess = cv2.max(
            cv2.subtract(laid, cv2.dilate(view, square)), cv2.subtract(cv2.erode(view, square), laid)
        )
        lack = cv2.max(
            cv2.subtract(view, cv2.dilate(laid, square)), cv2.subtract(cv2.erode(laid, square), view)
        )
        return 255.0 * max(excess.max(), lack.max()) / max(view.max(), 1)

    def _view(self, design, any_colour):
        if (design, any_colour) not in self._views:
            size = np.array(design.canvas.shape[1::-1])
            sides = np.maximum(np.rint(size * 1.5 * VIEW / np.sqrt(size.prod())), 1).astype(int)
            view = cv2.resize(design.canvas, sides.tolist(), interpolation=cv2.INTER_AREA)
            if design.ink:
                view = view[..., 3:].repeat(4, 2)
            self._views[design, any_colour] = (
                cv2.GaussianBlur(view, (3, 3), 0.5),
                np.diag([*(sides / size), 1]),
            )
        return self._views[design, any_colour]
