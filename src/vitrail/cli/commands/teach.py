"""`vitrail teach`."""

from pathlib import Path

from vitrail.cli.options import DEPTH_SOURCES, RUNNING, DepthSources, Flag, Running


def teach(
    objects: Path,
    name: str,
    /,
    *inputs: str,
    mask: Path | None = None,
    label: int | None = None,
    box: tuple[float, float, float, float] | None = None,
    point: tuple[float, float] | None = None,
    replace: Flag = False,
    out: Path | None = None,
    sources: DepthSources = DEPTH_SOURCES,
    running: Running = RUNNING,
) -> None:
    """Learn an object from frames of colour and depth. By default it is the one in the middle of each.

    Args:
        objects: The file of taught objects. It is made, or added to.
        name: What to call the object.
        inputs: Folders of frames, stereo videos and bags; or a picture with --depth, --right or --disparity.
        mask: A picture that is not zero on the object; or a folder of them, named as the frames.
        label: The object's number, if the mask is a label map such as `vitrail group` writes.
        box: X0 Y0 X1 Y1 in pixels, around the object.
        point: X Y in pixels, on the object.
        replace: Forget what was known of this object before.
        out: The folder for pictures of what was taken. By default it is the file's name with -taught.
    """
    from vitrail.batch.output.named_files import check_replaceable
    from vitrail.cli.run.job import counted, printable
    from vitrail.cli.run.recordings import job_over_frames, place_of_frame
    from vitrail.cli.tasks.robot_tasks import TeachTask, view_in
    from vitrail.core.errors import InputError
    from vitrail.robot.object_library import KIND, ObjectLibrary

    check_replaceable(objects, KIND, "OBJECTS")
    task = TeachTask(name, mask and mask.absolute(), label, box, point)
    out = out or objects.with_name(f"{objects.stem}-taught")
    with job_over_frames(inputs, out, running, sources) as job:
        assert job.folder is not None
        job.folder.protect([objects, *task.mask_files])

        def stored() -> ObjectLibrary:
            return (
                ObjectLibrary.load(objects)
                if objects.exists() and objects.stat().st_size
                else ObjectLibrary()
            )

        stored()  # A damaged file is refused before any work.
        shown = ObjectLibrary()
        for outcome in job.results(job.batch(f"teach {name!a}", task, task.recipe())):
            shown.add(name, view_in(outcome.value))
            picture = printable(str(out / task.picture(outcome.item)))
            print(f"{place_of_frame(outcome.item)}: {outcome.value['summary']}; see {picture}")
        if not shown.names:
            raise InputError(f"no frame showed the object, so {objects} is unchanged")
        library = stored()
        if replace and name in library.names:
            library.forget(name)
        for view in shown.models[name].views:
            library.add(name, view)
        library.save(objects)
        views = counted(len(library.models[name].views), "distinct view")
        print(f"{objects} holds {counted(len(library), 'object')}, with {views} of {printable(name)}.")
