"""The work of `vitrail classify` on one input."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vitrail.batch.inputs import WorkItem
from vitrail.batch.resuming import Product
from vitrail.formats.graphs.graph_files import holds_graphs, read_graphs
from vitrail.prototypes.classifier import PrototypeClassifier
from vitrail.prototypes.extract.examples import picture_graph


@dataclass(frozen=True)
class ClassifyTask:
    """Classifies a picture, or each graph of a file or folder."""

    classifier: PrototypeClassifier
    faces: Path | None  # absolute, for the workers of a cluster

    def __call__(self, item: WorkItem) -> Product:
        given = item.picture
        if isinstance(given, Path) and holds_graphs(given):
            graphs, stated = read_graphs(given)
            results = [
                {"graph": graph.name} | ({"stated": label} if label else {})
                for graph, label in zip(graphs, stated.tolist(), strict=True)
            ]
        else:
            graphs = [picture_graph(given, self.faces)]
            results = [dict[str, Any]()]
        for result, probabilities in zip(results, self.classifier.predict_proba(graphs), strict=True):
            label = self.classifier.classes_[probabilities.argmax()].item()
            result |= {"class": label, "probability": round(float(probabilities.max()), 4)}
        return Product({"results": results})
