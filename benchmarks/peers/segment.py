"""Other segmenters, as functions of an RGB array. Needs OpenCV's contrib build, scikit-image and Higra."""

import cv2
import higra
from skimage import color, graph, segmentation

cv2.setNumThreads(1)


def opencv(image, sigma=0.8, k=300, min_size=20):
    """The classic rule on four neighbours."""
    return cv2.ximgproc.segmentation.createGraphSegmentation(sigma, k, min_size).processImage(image)


def scikit_image(image, sigma=0.8, k=300, min_size=20):
    """The classic rule on eight neighbours."""
    return segmentation.felzenszwalb(image, scale=k, sigma=sigma, min_size=min_size)


def mumford_shah(image, levels):
    """Higra's Mumford-Shah merging of the watershed basins of Lab distances, cut at each level."""
    lab = cv2.GaussianBlur(color.rgb2lab(image), (0, 0), 0.8)
    pixels = higra.get_4_adjacency_graph(image.shape[:2])
    weights = higra.weight_graph(pixels, lab, higra.WeightFunction.L2)
    basins = higra.make_region_adjacency_graph_from_labelisation(
        pixels, higra.labelisation_watershed(pixels, weights)
    )
    tree, altitudes = higra.binary_partition_tree_MumfordShah_energy(
        basins,
        higra.rag_accumulate_on_vertices(basins, higra.Accumulators.sum, lab),
        vertex_area=higra.attribute_vertex_area(basins),
        vertex_perimeter=higra.attribute_vertex_perimeter(basins),
        edge_length=higra.attribute_edge_length(basins),
        squared_vertex_values=higra.rag_accumulate_on_vertices(basins, higra.Accumulators.sum, lab**2),
    )
    cuts = (higra.labelisation_horizontal_cut_from_threshold(tree, altitudes, level) for level in levels)
    return [higra.rag_back_project_vertex_weights(basins, cut) for cut in cuts]


def region_graph(image, labels):
    """scikit-image's adjacency graph with mean colours, on four neighbours."""
    return graph.rag_mean_color(image, labels, connectivity=1)
