"""What a competent user would run instead, for stereo and for table-top objects."""

import cv2
import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components


def sgbm(left, right, levels):
    """OpenCV SGBM, padded so that the left border is matched, holes filled from the farther side."""
    matcher = cv2.StereoSGBM_create(
        0,
        levels,
        3,
        P1=216,
        P2=864,
        disp12MaxDiff=1,
        preFilterCap=63,
        uniquenessRatio=10,
        speckleWindowSize=100,
        speckleRange=2,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    padded = (cv2.copyMakeBorder(x, 0, 0, levels, 0, cv2.BORDER_REPLICATE) for x in (left, right))
    disparity = matcher.compute(*padded)[:, levels:] / 16

    def sweep(d):
        last = np.maximum.accumulate(np.where(d >= 0, np.arange(d.shape[1]), 0), 1)
        values = np.take_along_axis(d, last, 1)
        return np.where(values >= 0, values, np.inf)

    return np.minimum(sweep(disparity), sweep(disparity[:, ::-1])[:, ::-1])


def plane_and_clusters(depth, camera, height=0.008, gap=0.008, smallest=500):
    """Remove the largest plane by RANSAC, then join neighbouring points nearer than `gap`."""
    v, u = np.indices(depth.shape)
    xyz = np.dstack(
        [(u - camera["cx"]) / camera["fx"] * depth, (v - camera["cy"]) / camera["fy"] * depth, depth]
    )
    points = xyz[depth > 0][::50]
    triples = points[np.random.default_rng(0).integers(len(points), size=(300, 3))]
    normals = np.cross(triples[:, 1] - triples[:, 0], triples[:, 2] - triples[:, 0])
    length = np.linalg.norm(normals, axis=1)
    normals = normals[length > 0] / length[length > 0, None]
    triples = triples[length > 0]
    inliers = np.abs(points @ normals.T - (normals * triples[:, 0]).sum(1)) < 0.005
    points = points[inliers[:, inliers.sum(0).argmax()]]
    centre = points.mean(0)
    normal = np.linalg.svd(points - centre, full_matrices=False)[2][2]
    above = (depth > 0) & ((xyz - centre) @ (normal * -np.sign(normal @ centre)) > height)
    index = np.arange(depth.size).reshape(depth.shape)
    ends = []
    for a, b in ((np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1], np.s_[1:])):
        near = above[a] & above[b] & (((xyz[a] - xyz[b]) ** 2).sum(2) < gap**2)
        ends.append([index[a][near], index[b][near]])
    ends = np.hstack(ends)
    links = coo_matrix((np.ones(ends.shape[1], bool), tuple(ends)), (depth.size,) * 2)
    label = connected_components(links, directed=False)[1]
    return np.where(np.bincount(label)[label] >= smallest, label + 1, 0).reshape(depth.shape)


class HistogramNamer:
    """Names each object after the taught view with the nearest RGB histogram (Bhattacharyya)."""

    BINS = 8  # A channel.

    def __init__(self):
        self.names = []
        self.histograms = []

    def teach(self, name, colour, mask):
        self.names.append(name)
        self.histograms.append(self._roots(colour[mask]))

    def nearest(self, colour, labels):
        """Each label's nearest name, and how alike the two are, from 0 to 1."""
        found = {}
        for label in np.unique(labels[labels > 0]):
            alike = np.array(self.histograms) @ self._roots(colour[labels == label])
            found[label] = self.names[alike.argmax()], alike.max()
        return found

    def _roots(self, pixels):
        counts = np.histogramdd(pixels, self.BINS, [(0, 256)] * 3)[0].ravel()
        return np.sqrt(counts / counts.sum())
