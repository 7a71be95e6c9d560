"""What each stage of `find` earns, and the paper's own measure.

python -m benchmarks.find_stages DATA_FOLDER [stages] [poses] [paper] [--every N]
"""

from collections import Counter

import numpy as np

import vitrail
from benchmarks.common import print_table
from benchmarks.find_sets import load, ours, run, scores
from vitrail.core.arrays import joined
from vitrail.core.files import files_in
from vitrail.core.image import as_rgb
from vitrail.core.suffixes import PICTURE_SUFFIXES
from vitrail.drawing import samples
from vitrail.recognition.features.outlines import COPY_DISTANCE, outline_of, polygons_of, separation
from vitrail.recognition.features.pyramid import pyramid_of
from vitrail.recognition.geometry import posed
from vitrail.recognition.options import Method
from vitrail.recognition.propose.region_source import label_regions
from vitrail.recognition.query import Query

PAPER = {"representations": 9, "pattern": False}
VARIANTS = {
    "The default": Method(),
    "No relaxation": Method(relaxation=False),
    "No pruning": Method(pruning=False),
    "Eq. 8 as printed": Method(squared=True),
    "Nine representations": Method(representations=9),
    "One representation": Method(representations=1),
    "No pattern attribute": Method(pattern=False),
    "The paper's attributes and representations": Method(**PAPER),
    "No pieces of contour": Method(pieces=False),
    "No second look": Method(second_look=False),
    "No verification": Method(verification=False),
}


def one_segmentation(picture):
    return vitrail.segment(picture, method="felzenszwalb", k=150, sigma=0.5, min_size=20)


def stages(data, every=1):
    columns = []
    for chosen in load(data, "signs", 2 * every), load(data, "logos", every):
        library, flat = chosen.library(), chosen.library(segmenter=one_segmentation)
        finders = [ours(library, method=method) for method in VARIANTS.values()]
        finders.append(lambda picture, flat=flat: ours(flat, regions=one_segmentation(picture))(picture))
        results = scores(chosen, *finders)
        columns += [[result[key] for result in results] for key in ("mAP50", "ms")]
    rows = zip([*VARIANTS, "One segmentation"], *columns, strict=True)
    print_table(["Variant", f"signs, 1 in {2 * every}", "ms", f"logos, 1 in {every}", "ms"], rows)


def poses(data, every=1):
    """mAP50 when only so many poses are checked, with no second look to make up for a poor choice."""
    counts, rows = (5, 10, 25, 50, 125, 250), []
    for chosen in load(data, "signs", 2 * every), load(data, "logos", every):
        library = chosen.library()
        for relaxation in True, False:
            methods = (Method(relaxation=relaxation, second_look=False, poses=count) for count in counts)
            results = scores(chosen, *(ours(library, method=method) for method in methods))
            rows.append(
                (chosen.name, "with" if relaxation else "without", *(result["mAP50"] for result in results))
            )
    print_table(["Set", "Relaxation", *(f"{count} poses" for count in counts)], rows)


def paper(data):
    def rows():
        for name in "signs", "ghs":
            library = load(data, name).library()
            for variant in (
                "The default",
                "No relaxation",
                "Eq. 8 as printed",
                "The paper's attributes and representations",
            ):
                rng, total = np.random.default_rng(0), Counter()
                for path in files_in(data / "bsds/dev/images", PICTURE_SUFFIXES):
                    total += _labelling(library, as_rgb(path), rng, VARIANTS[variant])
                shares = (
                    total["right"] / total["found"],
                    total["found"] / total["regions"],
                    total["named"] / total["clutter"],
                )
                yield name, variant, *(f"{100 * share:.1f}%" for share in shares)

    print_table(
        ["Models", "Variant", "Model regions right", "Model regions segmented", "Clutter not null"], rows()
    )


def _labelling(library, photo, rng, method):
    """Render one model over a photo, and count how its regions and the clutter's are labelled."""
    index, size = rng.integers(len(library.models)), rng.uniform(48, 128)
    model, labels = library.models[index], library.catalogue.regions
    centre = rng.uniform(80, np.array(photo.shape[1::-1]) - 80)
    pose = samples.pose_of(model.picture, centre, size, rng.uniform(-30, 30), rng.uniform(-45, 45))
    pyramid = pyramid_of(samples.pasted(photo, model.picture, pose))
    graph = label_regions(Query(pyramid, library.catalogue, method=method))
    scene = graph.regions.outlines
    candidates = graph.candidates
    probability = graph.ranking.probability[: len(candidates)]  # Those of the pieces follow.
    null = 1 - np.bincount(candidates["region"], probability, len(scene))
    leading = {candidates["region"][i]: i for i in np.argsort(probability)}
    label_of = {
        region: candidates["label"][i] for region, i in leading.items() if probability[i] > null[region]
    }

    def placed(label):
        return outline_of(posed(polygons_of(labels.outlines[[label]])[0], pose))

    own = np.flatnonzero(labels.facts["model"] == index)
    views = np.unique(labels.facts["view"][own])
    at_size = own[(labels.facts["view"][own] >= min(size, views.max())) & ~labels.facts["cut"][own]]
    distinct = []
    for region in joined([placed(label) for label in at_size]):
        if region["area"] >= 30 and all(separation(other, region) > COPY_DISTANCE for other in distinct):
            distinct.append(region)
    near = np.linalg.norm(scene["centre"] - centre, axis=1) < 0.75 * size
    count = Counter(
        regions=len(distinct), clutter=(~near).sum(), named=sum(not near[region] for region in label_of)
    )
    for region in distinct:
        same = [i for i in np.flatnonzero(near) if separation(region, scene[i]) < COPY_DISTANCE]
        given = [label_of[i] for i in same if label_of.get(i, -1) in own]
        count["found"] += bool(same)
        count["right"] += any(
            separation(region, other) < 1.5 * COPY_DISTANCE for label in given for other in placed(label)
        )
    return count


if __name__ == "__main__":
    run({"stages": stages, "poses": poses, "paper": paper})
