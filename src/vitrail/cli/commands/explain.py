"""`vitrail explain`."""

from pathlib import Path

from vitrail.cli.options import SEARCHING, Searching
from vitrail.core.errors import InputError


def explain(
    models: Path,
    picture: Path,
    /,
    *,
    name: str | None = None,
    box: tuple[float, float, float, float] | None = None,
    page: int | None = None,
    dpi: float | None = None,
    out: Path | None = None,
    searching: Searching = SEARCHING,
) -> None:
    """Say which stage lost an object.

    Args:
        models: A folder of model pictures, one picture, a file of annotations, or a saved library.
        picture: The photo in which it was missed.
        name: Its class, if there are several.
        box: Where it is: X0 Y0 X1 Y1. The default is the place that looks most like it.
        page: Its page, from 1, if the picture is a PDF or TIFF with several.
        dpi: The pixels to an inch at which a PDF is drawn, as in find.
        out: A folder for a picture of the model beside that place, with their regions.
    """
    from vitrail.cli.run.job import one_result
    from vitrail.cli.tasks.find_task import checked, library_from
    from vitrail.core.pages import one_picture
    from vitrail.formats.pictures import save_picture

    options = checked(searching)
    library = library_from(models)
    if name is None and len(library) > 1:
        raise InputError(f"{models} has {len(library)} classes: give --name")
    explanation = library.explain(
        one_picture(picture, page, dpi), library.names[0] if name is None else name, box=box, **options
    )
    print(explanation)
    if out is not None:
        with one_result(out, "explain", picture, [models], page) as (scratch, stem):
            drawn = f"{stem}{picture.suffix}.explained.png"
            save_picture(scratch / drawn, explanation.picture)
        print(f"Look at {out / drawn}")
