"""Where `inscope upgrade` may write, and how it does so without putting anything at risk."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from inscope._compat import tf1 as compat
from inscope._tf1 import checkpoint_files
from inscope._tf1.files import ModelFile, parse
from inscope._tf1.graph import listing
from inscope._tf1.locating import HUB_MARKER, SAVED_MODEL_NAMES, AnyPath, local_path, saved_model_in
from inscope.errors import LoadError

_SCRATCH = ".inscope-upgrade-"
_SUBFOLDERS = ("variables", "assets", "assets.extra")
_SAVED_MODEL_PARTS = frozenset(
    {*SAVED_MODEL_NAMES, *_SUBFOLDERS, HUB_MARKER, "debug", "fingerprint.pb", "keras_metadata.pb"}
)
# What a file system or a desktop keeps in a folder that people call empty. It is left as it is.
_LITTER = frozenset({"lost+found", ".DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep"})


class Destination:
    """A new folder, an empty one, or with `force` a SavedModel that is no part of `source`."""

    def __init__(self, path: AnyPath, source: ModelFile, force: bool) -> None:
        self.folder = Path(os.path.realpath(local_path(path)))
        self._source, self._force = source, force

    def check(self, assets: Iterable[Path] = ()) -> None:
        if self._is_in_source() or any(map(self._holds, [*self._source_paths(), *assets])):
            raise LoadError(
                f"Writing {self.folder} would destroy the original model. Choose another path."
            )
        if not (existing := self._nearest_existing()).is_dir():
            raise LoadError(
                f"{existing} is not a folder, so it is left alone. Choose another path."
            )
        if not (contents := self._contents()):
            return
        foreign = [entry.name for entry in contents if entry.name not in _SAVED_MODEL_PARTS]
        if foreign or not _is_saved_model(self.folder):
            raise LoadError(
                f"{self.folder} holds {listing(foreign or [entry.name for entry in contents])}, "
                "and --force replaces only a folder with nothing but a SavedModel. "
                "Choose another path."
            )
        if not self._force:
            raise LoadError(f"{self.folder} holds a SavedModel. Pass --force to replace it.")

    def _source_paths(self) -> list[Path]:
        source = self._source
        archive = [source.unpacked.archive] if source.unpacked else []
        return [source.path, *source.weights, *source.location.versions, *archive]

    def _is_in_source(self) -> bool:
        """Also where nothing is yet: a folder named as a checkpoint would hide its files."""
        source = self._source
        if source.checkpoint is None:
            return False
        prefix = Path(os.path.realpath(source.checkpoint.parent), source.checkpoint.name)
        own = [] if source.kind == "MetaGraph" else [source.folder / name for name in _SUBFOLDERS]
        return checkpoint_files.prefix_of(self.folder) == prefix or any(
            self.folder.is_relative_to(os.path.realpath(folder)) for folder in own
        )

    def _holds(self, path: Path) -> bool:
        """Whether the way to `path` leads through what would be replaced, by a link too."""
        if self.folder.is_dir() and not self._contents():
            return False
        return self.folder.exists() and any(
            step.samefile(self.folder)
            or (step.is_symlink() and self._holds(step.parent / step.readlink()))
            for step in (path, *path.parents)
            if step.exists()
        )

    def _nearest_existing(self) -> Path:
        return next(filter(os.path.lexists, (self.folder, *self.folder.parents)))

    def _contents(self) -> list[Path]:
        found = sorted(self.folder.iterdir()) if self.folder.is_dir() else []
        return [
            e for e in found if e.name not in _LITTER and not e.name.startswith((_SCRATCH, "._"))
        ]

    @contextlib.contextmanager
    def draft(self, assets: Iterable[Path]) -> Iterator[Path]:
        """A path to write to, whose contents become the folder's only if all goes well.

        A folder that exists is filled and not renamed, since it may be a mount point.
        """
        scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH, dir=self._nearest_existing()))
        new, old = scratch / "new", scratch / "old"
        is_done = False
        try:
            yield new
            self.check(assets)
            if self.folder.exists():
                self._exchange(new, old)
            else:
                self.folder.parent.mkdir(parents=True, exist_ok=True)
                new.rename(self.folder)
            is_done = True
        finally:
            # If the earlier model could not be put back, this is its only copy.
            if is_done or not (old.is_dir() and any(old.iterdir())):
                shutil.rmtree(scratch)

    def _exchange(self, new: Path, old: Path) -> None:
        """The graph leaves first and arrives last, so no reader finds it with other weights."""
        old.mkdir()
        leaving = sorted(self._contents(), key=_is_graph, reverse=True)
        moves = [(entry, old / entry.name) for entry in leaving]
        moves += [(e, self.folder / e.name) for e in sorted(new.iterdir(), key=_is_graph)]
        with contextlib.ExitStack() as undo:
            for start, end in moves:
                start.rename(end)
                undo.callback(end.rename, start)
            undo.pop_all()


def _is_graph(entry: Path) -> bool:
    return entry.name in SAVED_MODEL_NAMES


def _is_saved_model(folder: Path) -> bool:
    """People also give that name to a frozen graph. A file that cannot be read is not one."""
    file = saved_model_in(folder)
    try:
        return file is not None and isinstance(parse(file), compat.SavedModel)
    except LoadError:
        return False
