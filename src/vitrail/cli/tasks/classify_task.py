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
    unknown: bool | None  # whether a class may be None; by default, for pictures alone

    def __call__(self, item: WorkItem) -> Product:
        given = item.picture
        if isinstance(given, Path) and holds_graphs(given):
            graphs, stated = read_graphs(given)
            # They are counted from 1, as `vitrail group` labels the objects whose graphs it writes.
            results = [
                {"object": number, "graph": graph.name} | ({"stated": label} if label else {})
                for number, (graph, label) in enumerate(zip(graphs, stated.tolist(), strict=True), 1)
            ]
            may_refuse = self.unknown is True
        else:
            graphs = [picture_graph(given, self.faces)]
            results = [dict[str, Any]()]
            may_refuse = self.unknown is not False
        for result, probabilities in zip(results, self.classifier.predict_proba(graphs), strict=True):
            label = self.classifier.classes_[probabilities.argmax()].item()
            result |= {"class": label, "probability": round(float(probabilities.max()), 4)}
        if may_refuse:
            for result, novelty in zip(results, self.classifier.novelty(graphs).tolist(), strict=True):
                result["novelty"] = round(novelty, 4)
                if novelty > 1:
                    result |= {"class": None, "nearest": result["class"]}
        return Product({"results": results})
