import subprocess
import sys

from vitrail.cli.app import app
from vitrail.cli.commands.demo import PLACED
from vitrail.core.image import as_rgb


def test_the_demo_finds_all_that_it_drew(tmp_path, capsys):
    app(["demo", "--out", str(tmp_path)], result_action="return_value")
    lines = capsys.readouterr().out.splitlines()
    assert sorted(line.split()[0] for line in lines if "confidence" in line) == sorted(
        row[0] for row in PLACED
    )
    assert (as_rgb(tmp_path / "found.jpg") != as_rgb(tmp_path / "scene.jpg")).any()


def test_import_and_help_load_nothing_heavy():
    program = """if True:
        import sys, vitrail
        from vitrail.cli.app import COMMANDS, app
        for command in COMMANDS:
            app([command, "--help"], result_action="return_value")
        sys.exit(sorted({"numba", "sklearn", "numpy", "cv2"} & set(sys.modules)) or None)
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
