"""From two raw cameras to a pair whose rows line up."""

from dataclasses import replace

import cv2
import numpy as np

from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.formats.cameras.calibration import Calibration, View


def rectifying_views(calibration: Calibration) -> tuple[View, View] | None:
    """Both views with their rotation and projection, or None if the calibration does not relate two."""
    left = calibration.left
    right = calibration.right
    translation = calibration.translation
    if right is None:
        return None
    if left.projection is not None and right.projection is not None:
        return left, right
    if translation is None:
        return None
    if abs(translation[0]) <= np.abs(translation[1:]).max():
        raise InputError(f"T is {translation.tolist()}, but the cameras must be side by side")
    rotation = np.eye(3) if calibration.rotation is None else calibration.rotation
    # Only the two rotations are taken, and they depend on neither the matrices nor the size.
    ideal = np.eye(3), np.zeros(5)
    rotations = cv2.stereoRectify(*ideal, *ideal, (2, 2), rotation, translation.reshape(3, 1))[:2]
    projection = np.column_stack([left.matrix, np.zeros(3)])
    axis = rotations[0][:, 2] + rotations[1][:, 2]
    projection[:2, 2] -= projection.diagonal()[:2] * axis[:2] / axis[2]  # Keeps the middle in the middle.
    other = projection.copy()
    if np.allclose(rotations, np.eye(3)):
        other[0, 2] = right.matrix[0, 2]
    return (
        replace(left, rotation=rotations[0], projection=projection),
        replace(right, rotation=rotations[1], projection=other),
    )


def is_ideal(view: View) -> bool:
    """Whether rectifying would leave the view's pictures as they are."""
    return (
        not (view.fisheye or view.distortion.any())
        and (view.rotation is None or np.allclose(view.rotation, np.eye(3)))
        and (view.projection is None or np.allclose(view.projection[:, :3], view.matrix))
    )


def rectify(picture: Array, view: View) -> tuple[Array, Array]:
    """The rectified picture, and the mask of its pixels that the raw one covers."""
    assert view.projection is not None
    height, width = picture.shape[:2]
    rotation = np.eye(3) if view.rotation is None else view.rotation
    distortion = view.distortion if view.distortion.size else np.zeros(5)
    model = cv2.fisheye if view.fisheye else cv2
    x, y = model.initUndistortRectifyMap(
        view.matrix, distortion, rotation, view.projection[:, :3].copy(), (width, height), cv2.CV_32FC1
    )
    covered = (x > -1) & (x < width) & (y > -1) & (y < height)
    if min(height, width) > 1:  # Far from the axis a polynomial folds back, and would show the picture again.
        covered &= (np.gradient(x, axis=1) > 0) & (np.gradient(y, axis=0) > 0)
    rectified = cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    rectified[~covered] = 0
    return rectified, covered
