"""The `vitrail` command. Subcommands are imported on use, so that help and start-up stay quick."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from cyclopts import App, Parameter

from vitrail.core.errors import VitrailError

app = App(
    name="vitrail",
    help="Graph-based vision on a CPU, with no training.",
    help_format="plaintext",
    default_parameter=Parameter(negative_iterable=()),
)

GC_THRESHOLD = 100_000  # Objects. Importing Numba makes many, and no garbage.
COMMANDS = {
    "demo": "Run on pictures that vitrail draws itself.",
    "find": "Find objects in photos and video, from one picture of each.",
    "evaluate": "Score a library of models against annotated photos.",
    "explain": "Say which stage lost an object.",
    "segment": "Split pictures into regions.",
    "stereo": "Compute dense disparity from a stereo pair.",
    "group": "Turn colour and depth into one graph per object.",
    "teach": "Learn an object from colour and depth.",
    "recognise": "Name the taught objects in colour and depth.",
    "learn": "Learn class prototypes from graphs or pictures.",
    "classify": "Classify graphs or pictures with learned prototypes.",
    "warmup": "Compile everything ahead, for containers.",
}
for rank, (name, summary) in enumerate(COMMANDS.items()):
    app.command(f"vitrail.cli.commands.{name}:{name}", name=name, help=summary, sort_key=rank)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a subcommand, and exit. A failure that users can mend is one line, not a traceback."""
    gc.set_threshold(GC_THRESHOLD)
    _quieten_decoders()
    _settle_output()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"vitrail: {message}", file=sys.stderr)
            app(arguments)
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (VitrailError, OSError) as error:
        sys.exit(f"vitrail: {_in_words(error)}")
    finally:
        gc.freeze()  # Nor is there any point in collecting them on the way out.


def _quieten_decoders() -> None:
    """A bad file is named once, by us. OpenCV reads these as it is imported."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "FATAL")
    warnings.filterwarnings("ignore", module="PIL")  # odd tags, and sizes that are within our own limit


def _settle_output() -> None:
    """Results that go to a file or a pipe are UTF-8 with plain line ends, also on Windows."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
        if not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def _in_words(error: Exception) -> str:
    if not isinstance(error, OSError) or error.filename is None:
        return str(error)
    if isinstance(error, FileExistsError) and Path(error.filename).is_file():  # Only folders are made anew.
        return f"{error.filename} is a file, where a folder is needed"
    return f"{error.filename2 or error.filename}: {error.strerror}"
