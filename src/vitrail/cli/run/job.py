"""What every command that takes pictures does around its task: inputs, progress, failures and resuming."""

import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from pathlib import Path

import cv2

from vitrail.batch.inputs import IsBundle, Outcome, Reader, WorkItem, check_stride, listed
from vitrail.batch.output.folder import Folder, Slot, output_folder
from vitrail.batch.resuming import Batch, Product
from vitrail.batch.scheduling import check_jobs
from vitrail.batch.video.reading import is_video
from vitrail.cli.options import Running
from vitrail.cli.run.compiling import announce_compilation
from vitrail.core.errors import InputError, VitrailError
from vitrail.core.pages import check_dpi, pages_of
from vitrail.core.progress import progress


class Job:
    """One run of a command over its files."""

    def __init__(
        self,
        files: list[str],
        folder: Folder | None,
        running: Running,
        is_bundle: IsBundle | None,
        stack: ExitStack,
        reader: Reader | None = None,
    ) -> None:
        self.files = files
        self.folder = folder
        self.running = running
        self._stack = stack
        self._is_bundle = is_bundle
        self._reader = reader
        self.met_frames = False  # whether a video or bag has given one
        self.tally: Counter[str] = Counter()
        self.on_failure: Callable[[str], None] = lambda message: None

    @property
    def threads(self) -> int | None:
        """For the work on one picture, which has the cores to itself only if it is alone."""
        first = Path(self.files[0])
        alone = len(self.files) == 1 and not is_video(first) and not _has_several_pages(first)
        return self.running.jobs if alone else 1

    def batch(self, command: str, task: Callable[[WorkItem], Product], recipe: object) -> Batch:
        """The task as this job runs it. `recipe` is what its product depends on, but the picture."""
        running = asdict(self.running)
        return Batch(
            command, task, recipe, self.folder, **running, is_bundle=self._is_bundle, reader=self._reader
        )

    def results(self, batch: Batch) -> Iterator[Outcome]:
        """The outcomes that succeed, in order. The others are named on standard error."""
        self._stack.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(self.threads or -1)
        show = self._stack.enter_context(progress(len(self.files)))
        source = None
        files = 0
        for outcome in self._stack.enter_context(closing(batch.run(self.files))):
            files += outcome.item.source != source
            source = outcome.item.source
            self.met_frames |= outcome.item.frame is not None
            if outcome.error is None:
                self.tally.update(done=1, reused=int(outcome.reused))
                yield outcome
            else:
                self.fail(source, outcome.error, outcome.item.frame)
            show(files - 1 + outcome.item.share, counted(self.tally["done"], "picture"))

    def fail(self, source: str, error: Exception, frame: int | None = None) -> None:
        """Name a bad input, and make the command end with an error."""
        cause = str(error) if isinstance(error, VitrailError | OSError) else repr(error)
        cause = cause.replace(str(Path(source).absolute()), source)
        message = printable(cause if source in cause else f"{source}: {cause}")
        message += "" if frame is None else f" (frame {frame})"
        self.tally.update(failed=1)
        self.on_failure(message)
        print(f"vitrail: {message}", file=sys.stderr)


@contextmanager
def job_over(
    inputs: Sequence[str | Path],
    out: Path | None,
    running: Running,
    is_bundle: IsBundle | None = None,
    *,
    reader: Reader | None = None,
) -> Iterator[Job]:
    """Yield the job for files, folders and globs. Then sum it up, and exit with 1 if any of it failed.

    With a `reader`, the inputs are its sources.
    """
    check_stride(running.stride)
    check_jobs(running.jobs)
    check_dpi(running.dpi)
    files = list(map(str, inputs))
    if reader is None:
        files = listed(inputs, is_bundle, lambda line: print(f"vitrail: {line}", file=sys.stderr))
    start = time.monotonic()
    if not any(
        path.exists() and (not path.is_dir() or (is_bundle and is_bundle(path))) for path in map(Path, files)
    ):
        names = printable(", ".join(map(str, inputs[:5])))
        missing = len(files) == 1 and not os.path.lexists(files[0])
        raise InputError(
            f"there are no {'pictures or graphs' if is_bundle else 'pictures'} in {names}"
            + ": no such file or folder" * missing
        )
    announce_compilation()
    with ExitStack() as stack:
        folder = None if out is None else stack.enter_context(output_folder(out))
        if folder is not None:  # A shell's `*` names the folder's own outputs too, and they are no inputs.
            files = [file for file in files if not folder.owns(folder.name_of(file) or "")] or files
            folder.protect(files)
            folder.protect({other for file in files for other in reader.others(file)} if reader else ())
        job = Job(files, folder, running, is_bundle, stack, reader)
        yield job
    remarks = {"reused": "from an earlier run", "failed": "failed"}
    notes = "".join(f", {job.tally[key]:,} {words}" for key, words in remarks.items() if job.tally[key])
    done = counted(job.tally["done"], "input" if is_bundle else "picture")
    done += f" in {time.monotonic() - start:.1f} s{notes}"
    print(f"vitrail: {done}" + (f"; results are in {out}" if out else ""), file=sys.stderr)
    if job.tally["failed"]:
        sys.exit(1)


@contextmanager
def one_result(
    out: Path, command: str, source: Path, other_inputs: Iterable[Path | None] = (), page: int | None = None
) -> Iterator[tuple[Path, str]]:
    """For a command of one input: yield a scratch folder, and the stem that its files' names start with.

    If the block succeeds, all that it wrote there moves into `out` as one result. See `Folder`.
    """
    if not source.is_file():
        raise InputError(f"{source} does not exist, or is no file")
    with output_folder(out) as folder, tempfile.TemporaryDirectory() as scratch:
        folder.protect(filter(None, [source, *other_inputs]))
        stem = folder.stem(str(source), page=page)
        yield Path(scratch), stem
        folder.keep(Slot(command, str(source), stem), "", None, contents_of(Path(scratch)))


def contents_of(scratch: Path) -> dict[str, bytes]:
    """The bytes of every file in a scratch folder, by its path there, as `Folder` and `Product` take them."""
    files = (path for path in sorted(scratch.rglob("*")) if path.is_file())
    return {path.relative_to(scratch).as_posix(): path.read_bytes() for path in files}


def counted(number: int, noun: str) -> str:
    """As in "1 picture" and "2,000 pictures"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def printable(text: str) -> str:
    """Users' text, with whatever a terminal would act on spelt out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def place_of(item: WorkItem) -> str:
    """A work item's file, and its frame or page if it has one."""
    parts = [f"{key} {item.origin[key]}" for key in ("frame", "page") if key in item.origin]
    return " ".join([printable(item.source), *parts])


def _has_several_pages(path: Path) -> bool:
    try:
        return len(pages_of(path)) > 1
    except InputError:  # It fails in its turn.
        return False
