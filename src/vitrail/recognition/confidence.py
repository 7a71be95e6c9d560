"""From agreement to log odds."""

import numpy as np

from vitrail.core.arrays import Array
from vitrail.recognition.geometry import MAX_STRETCH
from vitrail.recognition.settings import Limits
from vitrail.recognition.verification import SCREEN, Rungs

MAX_PERSPECTIVE = 0.55
MIN_SIZE = 11.0


def features(a: Array) -> dict[str, Array]:
    L, R = np.log, lambda x: np.maximum(x, 0)
    one = a["one_colour"]
    M = 1 - one
    hue = (a["hue"] - 1) * np.minimum(a["chroma"] * 3, 1)
    return dict(
        orient=a["orient"], signed=a["signed"], grad=a["grad"], r2=L(a["r2"] + 0.02), cg=a["core_grad"], co=a["core_orient"],
        cs=a["core_signed"], ce=L(a["core_edges"] + 3), cr=L(a["core_r2"] + 0.01), edges=L(a["edges"] + 3),
        oe=a["orient"] * L(a["edges"] + 3), flat=a["flat"], light=(a["light"] - 1) * M, light1=(a["light"] - 1) * one,
        hue=hue * M, hue1=hue * one, sat=np.abs(L((a["sat"] + 0.05) / (a["chroma"] + 0.05))) * M, con=L(a["contrast"] + 0.01),
        hid=1.0 * (a["shown"] < 0.99), cut=a["visible"] / a["shown"] - 1, blem=R(L((a["blemish"] + 1) / 15)), stretch=a["stretch"],
        up=R(a["upright"] - 0.7) / 0.3, small=R(L(30 / a["size"])), size=L(a["size"]), persp=a["perspective"], one=one,
        merit=a["merit"], mem=L(1 + a["count"]), rim=a["rim"], cross=a["cross"], const=np.ones(len(a)),
    )


SCREEN_W = dict(orient=12, signed=6, ce=3.2, hue=4, stretch=-11, up=3, size=1.1, merit=0.5, cut=2, mem=3, rim=3, const=-32)
ODDS_W = dict(ce=2.7, oe=1.25, signed=5, flat=-3.4, hue=6, hue1=3, sat=-3, stretch=-10, one=-3.6, merit=0.3, mem=3.1, rim=5.3, hid=-1.2, cut=3.2, blem=-1.2, up=3.5, const=-24.8)
FIT_W = dict(cr=-3, cg=8, orient=10, up=4, hid=-1.2, hue=2, merit=0.35, mem=1.3, ce=1.1, blem=-6, flat=-3)


def rate(a: Array, limits: Limits, rungs: Rungs) -> None:
    with np.errstate(all="ignore"):
        f = features(a)
        a["odds"] = sum(w * f[k] for k, w in (SCREEN_W if rungs == SCREEN else ODDS_W).items())
        a["fit"] = sum(w * f[k] for k, w in FIT_W.items())
    ok = np.isfinite(a["odds"] + a["fit"]) & (a["stretch"] < MAX_STRETCH) & (np.abs(a["perspective"]) < MAX_PERSPECTIVE) & (a["size"] > MIN_SIZE)
    a["odds"][~ok] = -np.inf


def rate_unverified(proposals: Array) -> Array:
    rated = proposals.copy()
    rated["odds"] = rated["fit"] = rated["merit"] - 5
    return rated
