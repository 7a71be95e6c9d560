"""Data sets under `--out`, which grow from run to run."""

from collections.abc import Sequence

from vitrail.batch.output.folder import Folder
from vitrail.batch.output.journal import COPIES
from vitrail.core.errors import InputError
from vitrail.formats.annotations.coco import coco_records
from vitrail.formats.annotations.photos import read_json
from vitrail.formats.annotations.yolo import data_yaml
from vitrail.formats.results import Record

COCO_FILE = "annotations.json"


def earlier_records(folder: Folder) -> dict[str, Record]:
    """What the folder's COCO file says of each picture that is still in the data set, by its file name."""
    path = folder.path / COCO_FILE
    if not (folder.owns(COCO_FILE) and path.is_file()):
        return {}
    try:
        records = coco_records(read_json(path), path)
    except InputError:  # Only an edit can do that, and an edited file is kept when it is replaced.
        return {}
    return {
        record["file_name"]: record
        for record in records
        if (folder.path / COPIES / record["file_name"]).is_file()
    }


def yolo_classes(folder: Folder, names: Sequence[str], kind: str | None) -> list[str]:
    """Write data.yaml. Classes keep the numbers of earlier runs, whose label files may still be there."""
    labelled = any((folder.path / "labels").glob("*.txt"))
    earlier_kind, earlier = (labelled and folder.noted("yolo/classes", "")) or (kind, [])
    if earlier_kind != kind:
        raise InputError(f"{folder.path} holds {earlier_kind} labels, which {kind} cannot join: change --out")
    classes = list(dict.fromkeys([*earlier, *names]))
    with folder.writing("data.yaml") as draft:
        draft.write_text(data_yaml(classes), "utf-8")
    folder.note("yolo/classes", "", (kind, classes))
    return classes
