"""A pinhole camera, alone or as the left one of a stereo pair."""

import math
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from vitrail.core.arguments import checked_keywords
from vitrail.core.arrays import Array
from vitrail.core.errors import InputError
from vitrail.core.files import PathLike
from vitrail.depth.lens import undistorted
from vitrail.depth.rectification import is_ideal, rectifying_views
from vitrail.formats.cameras.calibration import DISTORTION_LENGTHS, Calibration, View, read_calibration

Unit: TypeAlias = Literal["m", "cm", "mm"] | float

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
# What a baseline of unstated unit may be, in metres.
MIN_BASELINE = 0.002
MAX_BASELINE = 2.0
MAX_OFF_CENTRE = 0.2  # of a side: how far from the middle a principal point may plausibly lie
MAX_UNMATCHED = 0.5  # of a disparity map, beside its left band. More of one value is a wall.
MIN_DISPARITY = 1e-3  # Pixels. Below this, a point lies at infinity.
LEAST_MILLIMETRES = 20  # Below this, a baseline could as well be in centimetres or chessboard squares.


@checked_keywords
@dataclass(frozen=True)
class Camera:
    """Focal lengths and principal point in pixels. Of a stereo pair, they are the rectified left camera's.

    >>> Camera(500, 500, 320, 240, baseline=0.1).depth([[25.0]])
    array([[2.]], dtype=float32)

    Attributes:
        fx, fy: The focal lengths along x and y.
        cx, cy: The principal point, with the first pixel's centre at 0, 0.
        baseline: Metres between the cameras of a pair.
        doffs: The right principal point's x less the left one's, which is added to every disparity.
        width, height: The size that was calibrated. Pictures of another size are refused.
        distortion: OpenCV's coefficients, if the pictures are raw and the calibration knows only one lens.
        fisheye: Whether those are the four of OpenCV's fisheye model.
        depth_unit: Metres per step of this camera's integer depth maps.
        views: The raw left and right cameras, if their pictures need rectifying.
        source: The files that the camera was read from.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    _: KW_ONLY
    baseline: float | None = None
    doffs: float = 0.0
    width: int | None = field(default=None, compare=False)
    height: int | None = field(default=None, compare=False)
    distortion: tuple[float, ...] = ()
    fisheye: bool = field(default=False, repr=False)
    depth_unit: float | None = field(default=None, repr=False, compare=False)
    views: tuple[View, View] | None = field(default=None, repr=False, compare=False)
    source: str = field(default="", repr=False, compare=False)

    def __post_init__(self) -> None:
        for name in ("fx", "fy", "cx", "cy", "doffs", "baseline", "width", "height", "depth_unit"):
            value = getattr(self, name)
            signed = name in {"cx", "cy", "doffs"}
            if value is None and name in {"baseline", "width", "height", "depth_unit"}:
                continue
            if not isinstance(value, Real) or not math.isfinite(value) or not (signed or float(value) > 0):
                raise InputError(f"{name} must be a {'finite' if signed else 'positive'} number, not {value}")
        if len(self.distortion) not in ((4,) if self.fisheye else DISTORTION_LENGTHS):
            raise InputError(f"OpenCV has no distortion model of {len(self.distortion)} coefficients")

    @classmethod
    @checked_keywords
    def from_file(cls, *paths: PathLike, baseline_unit: Unit | None = None) -> "Camera":
        """Read a calibration of OpenCV, ROS, Kalibr, BOP, KITTI or a like tool, from one file or a pair.

        Args:
            paths: One file, or two in either order.
            baseline_unit: "m", "cm", "mm", or the metres in one unit. Where the dialect does not fix it, a
                baseline of up to 2 is in metres, one of 20 to 2000 in millimetres, and any other is refused.

        Returns:
            The camera; of a stereo pair, the rectified left one.

        >>> with open("camera.json", "w") as file:
        ...     print('{"fx": 525, "fy": 525, "cx": 319.5, "cy": 239.5, "baseline_mm": 75}', file=file)
        >>> Camera.from_file("camera.json").baseline
        0.075
        """
        calibration = read_calibration(paths)
        source = " and ".join(map(str, paths))
        try:
            return cls._from_calibration(calibration, baseline_unit, source)
        except InputError as error:
            raise InputError(f"{source}: {error}") from error

    @classmethod
    def _from_calibration(cls, calibration: Calibration, unit: Unit | None, source: str) -> "Camera":
        second = calibration.right
        if second and second.distortion.any() and calibration.baseline and calibration.translation is None:
            calibration = replace(calibration, translation=np.array([-calibration.baseline, 0, 0]))
        views = rectifying_views(calibration)
        baseline = _baseline(calibration, unit)
        left, right = views or (calibration.left, calibration.right)
        matrix = left.matrix if baseline is None or left.projection is None else left.projection
        doffs = calibration.doffs
        if doffs is None and baseline and right:
            doffs = float(
                (right.matrix if right.projection is None else right.projection)[0, 2] - matrix[0, 2]
            )
        is_rectified = baseline is not None and left.projection is not None
        distorted = not is_rectified and (left.fisheye or left.distortion.any())
        width, height = map(round, calibration.size) if calibration.size else (None, None)
        return cls(
            *(float(matrix[cell]) for cell in ((0, 0), (1, 1), (0, 2), (1, 2))),
            baseline=baseline,
            doffs=round(doffs or 0.0, 9),
            width=width,
            height=height,
            distortion=tuple(left.distortion.tolist()) if distorted else (),
            fisheye=bool(distorted and left.fisheye),
            depth_unit=calibration.depth_unit,
            views=views if views and not all(map(is_ideal, views)) else None,
            source=source,
        )

    def as_pair(self) -> "Camera":
        """The camera for stereo matching. With a baseline and one lens, both pictures have that lens."""
        if self.baseline is None or not (self.fisheye or any(self.distortion)):
            return self
        views = []
        for cx in self.cx, self.cx + self.doffs:
            matrix = np.array([[self.fx, 0, cx], [0, self.fy, self.cy], [0, 0, 1]])
            projection = np.column_stack([matrix, np.zeros(3)])
            views.append(View(matrix, np.array(self.distortion), None, projection, self.fisheye))
        return replace(self, distortion=(), fisheye=False, views=(views[0], views[1]))

    def check_size(self, picture: Array) -> None:
        """Refuse a picture that this camera did not take, as far as its size tells.

        Args:
            picture: An array whose first two axes are height and width.
        """
        height, width = picture.shape[:2]
        calibrated = self.width or width, self.height or height
        size = "{}x{}".format(*calibrated)
        fits = calibrated == (width, height)
        if self.source and not self.width:  # The file states no size, but its principal point hints at one.
            cx, cy = self.views[0].matrix[:2, 2] if self.views else (self.cx, self.cy)
            size = f"about {2 * cx + 1:.0f}x{2 * cy + 1:.0f}"
            fits = max(abs(cx / width - 0.5), abs(cy / height - 0.5)) < MAX_OFF_CENTRE
        if not fits:
            raise InputError(
                f"{self.source or 'the calibration'} is for {size} pictures, "
                f"but this one is {width}x{height}: "
                "give pictures of the calibrated size, or a calibration that states theirs"
            )

    def check_baseline(self) -> float:
        """The baseline, or an error that says how to give one."""
        if self.baseline is None:
            raise InputError(
                f"{self.source or 'the camera'} gives no baseline, which depth from disparity needs: "
                "give both files of the stereo calibration, or a baseline in metres"
            )
        return self.baseline

    def depth(self, disparity: ArrayLike) -> Array:
        """Depth from disparity.

        Args:
            disparity: Pixels, in an array of any shape. OpenCV's marker for no match is taken as unknown.

        Returns:
            Metres as float32, and NaN where a point would lie at or past infinity.
        """
        shift = np.asarray(disparity, np.float32) + np.float32(self.doffs)
        known = np.isfinite(shift) & (shift > MIN_DISPARITY) & ~unmatched(np.asarray(disparity, np.float32))
        return np.float32(self.fx * self.check_baseline()) / np.where(known, shift, np.float32(np.nan))

    def rays(self, u: Array, v: Array) -> tuple[Array, Array]:
        """The directions in which pixels look, with any distortion undone.

        Args:
            u, v: Columns and rows, in arrays that broadcast.

        Returns:
            x / z and y / z. Both are NaN where the lens's model has no ray ahead, as in a fisheye's corners.

        >>> x, y = Camera(500, 500, 320, 240).rays(np.array([420]), np.array([240]))
        >>> x.tolist(), y.tolist()
        ([0.2], [0.0])
        """
        x, y = np.broadcast_arrays((u - self.cx) / self.fx, (v - self.cy) / self.fy)
        if self.fisheye or any(self.distortion):
            seen = np.stack([x, y], axis=-1, dtype=np.float64)
            ideal = undistorted(seen.reshape(-1, 2), self.distortion, self.fisheye).reshape(seen.shape)
            return ideal[..., 0], ideal[..., 1]
        return x, y

    def points(self, depth: Array, mask: Array) -> Array:
        """Pixels as points in space.

        Args:
            depth: (h, w) metres along the camera's axis.
            mask: (h, w) booleans, true at the pixels to take.

        Returns:
            (n, 3) float32 metres, row by row: x right, y down, z ahead.

        >>> Camera(2, 2, 0, 0).points(np.array([[1.0, 4.0]]), np.array([[False, True]])).tolist()
        [[2.0, 0.0, 4.0]]
        """
        v, u = np.nonzero(mask)
        (x, y) = self.rays(u, v)
        z = depth[v, u]
        return np.column_stack([x * z, y * z, z]).astype(np.float32)


def unmatched(disparity: Array, *, from_opencv: bool = False) -> Array:
    """Where a map in pixels holds OpenCV's marker for no match, which is `minDisparity - 1`.

    That is a whole number, at least 1 below every match. Other than the default's -1, it is told from a real
    wall by the band at the left edge that the matchers cannot search, unless the map is known to be theirs.
    """
    least = np.fmin.reduce(disparity, axis=None, initial=np.inf)
    marked: Array = disparity == least
    if not np.isfinite(least) or least % 1 or ((disparity > least) & (disparity < least + 1)).any():
        return np.zeros_like(marked)
    if least == -1 or (from_opencv and not marked.all()):
        return marked
    if marked.ndim == 2 and len(marked) > 1:
        band = int(marked.all(axis=0).argmin())
        if band and marked[:, band:].mean() < MAX_UNMATCHED and marked[:, band].mean() < MAX_UNMATCHED:
            return marked
    return np.zeros_like(marked)


def metres_in(unit: Unit) -> float:
    """The length of a unit that is given by name, or as a number of metres."""
    metres = METRES.get(unit) if isinstance(unit, str) else unit
    if metres is None or not 0 < metres < math.inf:
        raise InputError(f"a unit is 'm', 'cm', 'mm' or a positive number of metres, not {unit!r}")
    return float(metres)


def _baseline(calibration: Calibration, unit: Unit | None) -> float | None:
    length = calibration.baseline
    translation = calibration.translation
    if length is None and translation is not None:
        length = math.copysign(float(np.linalg.norm(translation)), -translation[0])
    if length is None:
        return None
    if length <= 0:
        raise InputError(
            f"the baseline is {length:g}, so the second camera is not to the right of the first: "
            "calibrate with the left camera first"
        )
    metres = calibration.unit if unit is None else metres_in(unit)
    if metres is None:
        metres = 0.001 if length >= LEAST_MILLIMETRES else 1.0
        if not MIN_BASELINE <= length * metres <= MAX_BASELINE:
            raise InputError(
                f"the baseline is {length:g}, in a unit that the file does not state: "
                "give baseline_unit (--baseline-unit) as m, cm, mm or a number of metres"
            )
    return round(length * metres, 9)
