"""`vitrail demo`."""

import tempfile
from pathlib import Path

from vitrail.cli.options import DEMO_FOLDER
from vitrail.cli.run.compiling import announce_compilation

WIDTH = 1100
HEIGHT = 560
# Each object's name, centre, size in pixels, angle and slant in degrees, and brightness.
PLACED = (
    ("30", (150, 160), 170, -12, 35, 0.95),
    ("80", (420, 110), 56, 20, 0, 0.8),
    ("window", (640, 300), 260, 18, -40, 0.9),
    ("voltage", (930, 140), 130, 150, 25, 0.9),
    ("no-entry", (130, 430), 34, -30, 30, 0.85),
    ("ahead", (350, 390), 120, 70, 50, 0.55),
    ("star", (950, 430), 90, 40, -30, 0.9),
)


def demo(*, out: Path = DEMO_FOLDER, stereo: bool = False) -> None:
    """Draw some models and a cluttered scene, and find the models in it.

    Args:
        out: The folder for the pictures.
        stereo: Render a stereo pair instead, and turn it into objects.
    """
    announce_compilation()
    if stereo:
        from vitrail.cli.commands.stereo_demo import stereo_demo

        return stereo_demo(out)

    from vitrail.batch.output.folder import output_folder
    from vitrail.cli.run.job import contents_of
    from vitrail.drawing import samples
    from vitrail.formats.pictures import save_picture
    from vitrail.recognition.library import Library

    models = samples.models()
    scene = samples.clutter(WIDTH, HEIGHT)
    for name, centre, size, angle, slant, light in PLACED:
        scene = samples.pasted(
            scene, models[name], samples.pose_of(models[name], centre, size, angle, slant), light
        )
    with tempfile.TemporaryDirectory() as scratch, output_folder(out) as folder:
        for name, model in models.items():
            save_picture(Path(scratch, "models", f"{name}.png"), model)
        save_picture(Path(scratch, "scene.jpg"), scene)
        found = Library(models).find(Path(scratch, "scene.jpg"))
        save_picture(Path(scratch, "found.jpg"), found.draw())
        files = contents_of(Path(scratch))
        if all((out / name).is_file() for name in files):  # as version 0.1.0 left them, without a journal
            folder.take_over(files)
        folder.write(files)

    print(f"Found {len(found)} of the {len(PLACED)} objects in {out / 'scene.jpg'}:")
    for item in found:
        box = ", ".join(f"{side:.0f}" for side in item.xyxy)
        print(
            f"  {item.name:<9} confidence {item.confidence:.2f}  regions {len(item.matches):<2}  box ({box})"
        )
    print(f"Look at {out / 'found.jpg'}. To do the same yourself:")
    print(f"  vitrail find {out / 'models'} {out / 'scene.jpg'} --out results")
    return None
