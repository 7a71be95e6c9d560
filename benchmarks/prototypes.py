"""Prototypes against edit distance: python -m benchmarks.prototypes DATA [TABLE...]

DATA holds iam/dev/*.tar.gz, views/dev/{train,test}/CLASS/*.png and faces/dev/landmarks.json.
"""

import argparse
import functools
import itertools
import json
import pickle
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import vitrail
from benchmarks.common import cpu_time, peak_mib, print_table
from benchmarks.peers.prototypes import nearest_histogram, networkx_distance
from vitrail import PrototypeClassifier
from vitrail.prototypes.distance import METHODS
from vitrail.prototypes.extract.faces import PARTS
from vitrail.prototypes.learning.costs import PAPER_COSTS
from vitrail.prototypes.matching.edit import EditCosts, edit_distances
from vitrail.prototypes.neighbours import NeighbourClassifier

IAM = ("Letter-HIGH", "GREC", "Letter-LOW", "Letter-MED", "AIDS", "Fingerprint", "COIL-RAG")
LETTER_COSTS = EditCosts(vertex=0.675, arc=0.425, vertex_substitution={"x": 0.75, "y": 0.75})
PAPER = {"density": "histogram", "floor": PAPER_COSTS.floor, "weights": PAPER_COSTS.weights}
FIRST_ORDER = (1, 1, 0, 0, 0, 0, 0, 0)


@functools.cache
def iam_set(data, name):
    """Training graphs and classes, then validation graphs and classes."""
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(data / f"iam/dev/{name}.tar.gz") as archive:
        archive.extractall(scratch, filter="data")
        folder = Path(scratch, name)
        if name == "COIL-RAG":
            graphs, classes = vitrail.read_graphs(folder)
            train = np.loadtxt(folder / "COIL-RAG_graph_split.txt", str) == "train"
            parts = [(list(itertools.compress(graphs, mask)), classes[mask]) for mask in (train, ~train)]
        else:
            parts = [vitrail.read_graphs(next(folder.glob(part))) for part in ("train.cxl", "valid*.cxl")]
    if name == "Fingerprint":
        parts = [
            (graphs, np.array([label[0].replace("T", "A") for label in labels])) for graphs, labels in parts
        ]
    return *parts[0], *parts[1]


def view_files(data):
    train, test = (sorted((data / "views/dev" / part).glob("*/*.png")) for part in ("train", "test"))
    return train, [path.parent.name for path in train], test, [path.parent.name for path in test]


def view_set(data, **options):
    train, classes, test, truth = view_files(data)
    train, test = ([vitrail.view_graph(path, **options) for path in paths] for paths in (train, test))
    return train, classes, test, truth


def percent(predicted, truth):
    return f"{100 * np.mean(predicted == np.asarray(truth)):.1f}"


def measure(classifier, train, classes, test, truth):
    """Accuracy, seconds to learn, and milliseconds a query."""
    _, learning = cpu_time(classifier.fit, train, classes)
    predicted, asking = cpu_time(classifier.predict, test)
    return percent(predicted, truth), learning, 1000 * asking / len(test)


def iam(data):
    def row(name):
        graphs = iam_set(data, name)
        ours = PrototypeClassifier()
        figures = measure(ours, *graphs)
        alone = graphs[2][::5]
        _, seconds = cpu_time(lambda: [ours.predict([graph]) for graph in alone])
        return name, *figures, 1000 * seconds / len(alone), *measure(NeighbourClassifier(), *graphs)

    header = [
        "Set",
        "Prototypes, %",
        "Learning, s",
        "ms a query",
        "One at a time",
        "k-NN, %",
        "Learning, s",
        "ms a query",
    ]
    print_table(header, map(row, IAM))


def memory(data):
    def row(name):
        with tempfile.NamedTemporaryFile() as file:
            pickle.dump(iam_set(data, name)[:2], file)
            file.flush()
            graphs = f"pickle.load(open({file.name!r}, 'rb'))"
            return name, peak_mib(f"import pickle, vitrail; vitrail.PrototypeClassifier().fit(*{graphs})")

    print_table(["Set", "Peak MiB while learning"], map(row, IAM))


def seeds(data):
    def row(name, swapped):
        graphs = iam_set(data, name)
        graphs = graphs[2:] + graphs[:2] if swapped else graphs
        found = (measure(PrototypeClassifier(random_state=seed), *graphs)[0] for seed in range(5))
        return name, "validation" if swapped else "train", *found

    rows = itertools.starmap(row, itertools.product(IAM[:2], (False, True)))
    print_table(["Set", "Learned from", *(f"Seed {seed}" for seed in range(5))], rows)


def edit(data):
    train, _, test, _ = iam_set(data, "Letter-HIGH")
    random = np.random.default_rng(0)
    rows, columns = ([graphs[k] for k in random.choice(len(graphs), 25, False)] for graphs in (train, test))
    pairs = list(itertools.product(rows, columns))
    converted = [(graph.to_networkx(), other.to_networkx()) for graph, other in pairs]
    theirs, slowest = cpu_time(lambda: [networkx_distance(*pair, LETTER_COSTS) for pair in converted])
    (exact, bounds), at_once = cpu_time(edit_distances, rows, columns, costs=LETTER_COSTS, work=10**7)
    assert (exact == bounds).all()

    def row(name, distances, seconds):
        wrong = (~np.isclose(np.ravel(distances), exact.ravel())).sum()
        return (
            name,
            f"{1e6 * seconds / len(pairs):,.1f}",
            f"{slowest / seconds:.0f}",
            f"{wrong} of {len(pairs)}",
        )

    def one_by_one(pairs):
        return cpu_time(lambda: [vitrail.match(*pair, costs=LETTER_COSTS).cost for pair in pairs])

    found = [
        row("networkx", theirs, slowest),
        row("`edit_distances`", exact, at_once),
        row("`match`, each graph in 25 pairs", *one_by_one(pairs)),
        row("`match`, each graph in one pair", *one_by_one([tuple(map(replace, pair)) for pair in pairs])),
    ]
    print_table(["Exact edit distance", "Microseconds a pair", "Times networkx", "Above the optimum"], found)


def views(data):
    files = view_files(data)
    (full, seconds) = cpu_time(view_set, data)
    hue = view_set(data, hue_only=True)
    print(f"\nview_graph: {1000 * seconds / (len(files[0]) + len(files[2])):.1f} ms a picture")
    print(
        "Nearest histogram, by bins:",
        {bins: percent(nearest_histogram(*files[:3], bins)[0], files[3]) for bins in (4, 8, 16)},
    )
    classifiers = {
        "Default": PrototypeClassifier(),
        **{
            f"{name}, smooth": PrototypeClassifier(synthesis=name)
            for name in ("dynamic", "single", "complete")
        },
        **{
            f"{name}, paper's": PrototypeClassifier(synthesis=name, **PAPER)
            for name in ("dynamic", "single", "complete")
        },
        **{f"{k}-NN": NeighbourClassifier(k) for k in (1, 3)},
    }
    only = {"hue": hue, "full": full}
    four = [
        [list(itertools.compress(part, np.isin(hue[place | 1], names))) for place, part in enumerate(hue)]
        for names in np.unique(hue[1])[:48].reshape(-1, 4)
    ]

    def row(name, classifier):
        small = np.mean([float(measure(classifier, *graphs)[0]) for graphs in four])
        every = [
            measure(classifier, *graphs)[0] if "paper" not in name or kind == "hue" else ""
            for kind, graphs in only.items()
        ]
        return name, f"{small:.1f}", *every

    print_table(
        ["Views, %", "Hue, 4 objects", "Hue, 50 objects", "`view_graph`, 50 objects"],
        itertools.starmap(row, classifiers.items()),
    )


def face_shots(data):
    landmarks = json.loads((data / "faces/dev/landmarks.json").read_text())
    (train, classes), (test, truth) = (
        zip(
            *((np.array(shot), name) for name, shots in landmarks[part].items() for shot in shots),
            strict=True,
        )
        for part in ("train", "test")
    )
    return train, classes, test, truth


def faces(data, paper=False):
    train, classes, test, truth = face_shots(data)
    train = [vitrail.face_graph(shot) for shot in train]
    labellings = [range(len(PARTS))] * len(train)
    choices = [list(itertools.combinations(PARTS, count)) for count in range(len(PARTS))]

    @functools.cache
    def asked(hidden, scale):
        return [vitrail.face_graph(shot * scale, hidden) for shot in test]

    def row(name, classifier, scale=1):
        found = ([classifier.predict(asked(hidden, scale)) for hidden in choice] for choice in choices)
        return name, *(percent(np.array(predicted), truth) for predicted in found)

    if paper:
        supervised = PrototypeClassifier(**PAPER | {"weights": FIRST_ORDER}).fit(train, classes, labellings)
        nearest = NeighbourClassifier(5).fit(train, classes)
        rows = [("Supervised, the paper's cost and histograms", supervised), ("5-NN", nearest)]
    else:
        ours = PrototypeClassifier().fit(train, classes)
        rows = [("Default", ours), ("Default, asked at twice the size", ours, 2)]
    print_table(["Faces, % by parts hidden", *map(str, range(len(PARTS)))], itertools.starmap(row, rows))


def paper_faces(data):
    faces(data, paper=True)


def only_classes(items, classes, taught, most=None):
    """The items of some classes, or the first `most` of each, and their classes."""
    chosen = np.sort(np.concatenate([np.flatnonzero(np.equal(classes, name))[:most] for name in taught]))
    return [items[place] for place in chosen], np.asarray(classes)[chosen]


def named_and_refused(names, truth, taught):
    """The percentages of the taught graphs that get their own name, and of the others that get None."""
    known = np.isin(truth, taught)
    return 100 * np.array(
        [np.mean((names == np.asarray(truth))[known]), np.mean(np.equal(names, None)[~known])]
    )


def unknown(data):
    """Some classes are taught, and all are asked."""
    files = view_files(data)
    train, people, test, asked = face_shots(data)
    sets = {name: iam_set(data, name) for name in ("Letter-LOW", "Letter-HIGH", "GREC")}
    sets["views"] = view_set(data)
    for name, hidden in ("faces", ()), ("faces, mouth hidden", ["mouth"]):
        shots = [vitrail.face_graph(shot, hidden) for shot in test]
        sets[name] = [vitrail.face_graph(shot) for shot in train], people, shots, asked

    def ours(name, taught, most):
        train, classes, test, truth = sets[name]
        classifier = PrototypeClassifier().fit(*only_classes(train, classes, taught, most))
        return named_and_refused(classifier.recognise(test), truth, taught)

    def histogram(taught, most):
        """At the number of bins and the threshold that turn out best for the lower of the two figures."""
        train, classes, test, truth = files
        found = [
            nearest_histogram(*only_classes(train, classes, taught, most), test, bins) for bins in (4, 8, 16)
        ]
        figures = (
            named_and_refused(np.where(distances <= limit, names, None), truth, taught)
            for names, distances in found
            for limit in distances
        )
        return max(figures, key=lambda pair: (pair.min(), pair.sum()))

    def row(name, title, choices, most=None):
        figures = [np.mean([ours(name, taught, most) for taught in choices], axis=0)]
        if name == "views":
            figures.append(np.mean([histogram(taught, most) for taught in choices], axis=0))
        cells = [f"{named:.1f}, {refused:.1f}" for named, refused in figures]
        return name, title, *cells, *[""] * (2 - len(cells))

    def rows():
        for name, (_, classes, _, _) in sets.items():
            names = np.unique(classes)
            yield row(name, "every other class", [names[::2]])
            yield row(name, "the other half", [names[1::2]])
        names = np.unique(sets["views"][1])
        orders = [np.random.default_rng(seed).permutation(names) for seed in range(10, 15)]
        for count in 25, 3, 1:
            yield row("views", f"{count} at random, 5 times", [order[:count] for order in orders])
        for most in 2, 1:
            yield row("views", f"every other class, from {most} of its views", [names[::2]], most)

    print_table(["Set", "Taught", "Named, refused, %", "Histogram, at its best threshold"], rows())


def second_order(data):
    def row(name, density, strength):
        options = {"synthesis": "dynamic"} | (PAPER if density == "paper's" else {})
        weights = (1, 1, *np.multiply(PAPER_COSTS.weights[2:], strength * (1 if density == "paper's" else 7)))
        accuracy, _, time = measure(
            PrototypeClassifier(**options | {"weights": weights}), *iam_set(data, name)
        )
        return name, density, strength, accuracy, time

    rows = itertools.starmap(row, itertools.product(IAM[:2], ("smooth", "paper's"), (0, 1, 10)))
    print_table(["Set", "Costs", "K3 to K8, times the usual", "%", "ms a query"], rows)


def approximations(data):
    def rows(name, step):
        train, classes, test, truth = iam_set(data, name)
        fitted = PrototypeClassifier(synthesis="dynamic", threshold=np.inf).fit(train, classes)
        pairs = list(itertools.product(test[::step], [own[0] for own in fitted.prototypes_.values()]))
        for method in METHODS:
            vitrail.match(*pairs[0], method=method)
            found, seconds = cpu_time(
                list, (vitrail.match(*pair, method=method, time_limit=0.1) for pair in pairs)
            )
            costs = np.reshape([each.cost for each in found], (-1, len(fitted.classes_)))
            if method == "exact":
                exact = costs
            accuracy = percent(fitted.classes_[costs.argmin(axis=1)], truth[::step])
            yield (
                name,
                method,
                1000 * seconds / len(pairs),
                percent(costs < exact + 1e-6, True),
                100 * np.mean(costs / exact - 1),
                accuracy,
                percent(np.array([each.optimal for each in found]), True),
            )

    header = [
        "Set",
        "Method",
        "ms a pair",
        "% as cheap as exact",
        "% dearer, mean",
        "% classified",
        "% proved",
    ]
    print_table(header, itertools.chain(rows("Letter-HIGH", 2), rows("GREC", 4)))


TABLES = {
    table.__name__: table
    for table in (iam, memory, seeds, edit, views, unknown, faces, paper_faces, second_order, approximations)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default iam and edit")
    arguments = parser.parse_args()
    small = [vitrail.AttributedGraph(2, [(0, 1)])] * 4  # Compile before anything is timed.
    PrototypeClassifier().fit(small, [0, 0, 1, 1])
    vitrail.match(*small[:2])
    for name in arguments.tables or ("iam", "edit"):
        TABLES[name](arguments.data)


if __name__ == "__main__":
    main()
