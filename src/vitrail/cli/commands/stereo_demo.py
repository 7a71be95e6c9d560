"""`vitrail demo --stereo`."""

from pathlib import Path

from vitrail.cli.commands.group import group
from vitrail.core.files import write_json

SEED = 101


def stereo_demo(out: Path) -> None:
    """Render a stereo pair of things on a table, and run `vitrail group` on it."""
    from vitrail.depth.rendering import render
    from vitrail.formats.pictures import save_picture

    scene = render(SEED)
    left = out / "left.png"
    right = out / "right.png"
    camera = out / "camera.json"
    save_picture(left, scene.left)
    save_picture(right, scene.right)
    calibration = {name: getattr(scene.camera, name) for name in ("fx", "fy", "cx", "cy", "width", "height")}
    write_json(camera, calibration | {"baseline_m": scene.camera.baseline})
    print(f"Rendered {scene.objects.max()} objects on a table. Running:")
    print(f"  vitrail group {left} --right {right} --camera {camera} --out {out}")
    group(left, right=right, camera=[camera], out=out)
    print(f"Look at {out / 'left.objects.png'}")
