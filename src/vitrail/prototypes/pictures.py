"""The graph that the commands make of a picture."""

from pathlib import Path

from vitrail.core.image import ImageLike
from vitrail.graphs.attributed import AttributedGraph
from vitrail.prototypes.faces import face_graph, face_landmarks
from vitrail.prototypes.views import view_graph


def picture_graph(picture: ImageLike, face_model: Path | None = None) -> AttributedGraph:
    """A view of an object or, given dlib's landmark model, the largest face."""
    return face_graph(face_landmarks(picture, face_model)) if face_model else view_graph(picture)
