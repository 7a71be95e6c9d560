"""`vitrail demo --stereo`."""

import tempfile
from pathlib import Path

from vitrail.cli.commands.group import group
from vitrail.cli.options import DEMO_FOLDER, DepthSources
from vitrail.core.files import write_json

SEED = 101


def stereo_demo(out: Path) -> None:
    """Render a stereo pair of things on a table, and run `vitrail group` on it."""
    from vitrail.batch.output.folder import output_folder
    from vitrail.cli.run.job import contents_of
    from vitrail.depth.rendering import render
    from vitrail.formats.pictures import save_picture

    scene = render(SEED)
    left = out / "left.png"
    right = out / "right.png"
    camera = out / "camera.json"
    calibration = {name: getattr(scene.camera, name) for name in ("fx", "fy", "cx", "cy", "width", "height")}
    with tempfile.TemporaryDirectory() as scratch, output_folder(out) as folder:
        save_picture(Path(scratch, left.name), scene.left)
        save_picture(Path(scratch, right.name), scene.right)
        write_json(Path(scratch, camera.name), calibration | {"baseline_m": scene.camera.baseline})
        files = contents_of(Path(scratch))
        if out == DEMO_FOLDER:  # Version 0.1.0 wrote them there without a journal.
            folder.take_over(files)
        folder.write(files)
    print(f"Rendered {scene.objects.max()} objects on a table. Running:")
    print(f"  vitrail group {left} --right {right} --camera {camera} --out {out}")
    group(str(left), out=out, sources=DepthSources(right=right, camera=[camera]))
    print(f"Look at {out / 'left.objects.png'}")
