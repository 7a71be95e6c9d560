"""The least-squares plane w = a x + b y + c, from sums over its points."""

from typing import NamedTuple, TypeAlias

from vitrail.core.jit.decorators import Scalar, inline

Coefficients: TypeAlias = tuple[Scalar, Scalar, Scalar]  # a, b, c


class Sums(NamedTuple):
    """The number of points, and their sums of x, y, w and products. Outside kernels, each may be an array."""

    count: Scalar
    x: Scalar
    y: Scalar
    w: Scalar
    xx: Scalar
    xy: Scalar
    yy: Scalar
    xw: Scalar
    yw: Scalar


@inline
def no_points() -> Sums:
    return Sums(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@inline
def with_point(sums: Sums, x: float, y: float, w: float) -> Sums:
    return Sums(
        sums.count + 1,
        sums.x + x,
        sums.y + y,
        sums.w + w,
        sums.xx + x * x,
        sums.xy + x * y,
        sums.yy + y * y,
        sums.xw + x * w,
        sums.yw + y * w,
    )


@inline
def fit_plane(sums: Sums, ridge: Scalar) -> Coefficients:
    """The plane. `ridge` is added to the variances of x and y: points in a line fix only one gradient."""
    share = 1 / sums.count
    x = sums.x * share
    y = sums.y * share
    w = sums.w * share
    xx = sums.xx * share - x * x + ridge
    yy = sums.yy * share - y * y + ridge
    xy = sums.xy * share - x * y
    xw = sums.xw * share - x * w
    yw = sums.yw * share - y * w
    scale = 1 / (xx * yy - xy * xy)
    a = (xw * yy - yw * xy) * scale
    b = (yw * xx - xw * xy) * scale
    return a, b, w - a * x - b * y
