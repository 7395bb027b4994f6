"""The files of a checkpoint, in each format that a Saver has written, and which one is the latest.

A checkpoint is known by its prefix, such as `model.ckpt-1000`. Its values are in
`PREFIX.index` and `PREFIX.data-00000-of-00002`, or in the first format in `PREFIX` itself or in
`PREFIX-00000-of-00002`.
"""

from __future__ import annotations

import os
import re
from pathlib import Path, PureWindowsPath

from google.protobuf import text_format

from inscope._compat import tf1 as compat
from inscope._tf1.damage import one_line, refuse_lfs_pointer
from inscope._tf1.graph import listing
from inscope.errors import LoadError

STATE_FILE = "checkpoint"

_SUFFIX = re.compile(r"(\.index|(\.data)?-(\d{5}|\?{5})-of-(?P<shards>\d{5}))$")
# An index, and a file of the first format, is a sorted table, and every such table ends so.
_TABLE_ENDING = (0xDB4775248B80FB57).to_bytes(8, "little")


def entries(folder: Path) -> list[Path]:
    """What a folder holds, without hidden files and what macOS adds to an archive."""
    found = folder.iterdir() if folder.is_dir() else ()
    return sorted(e for e in found if not e.name.startswith(".") and e.name != "__MACOSX")


def prefix_of(path: Path) -> Path:
    """The prefix that one of a checkpoint's files, or the pattern of its shards, stands for."""
    return path.parent / _SUFFIX.sub("", path.name)


def is_part(file: Path) -> bool:
    """Whether this file holds values of a checkpoint."""
    if not file.is_file():
        return False
    if _SUFFIX.search(file.name):
        return True
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - len(_TABLE_ENDING)))
        return stream.read() == _TABLE_ENDING


def files_of(prefix: Path) -> list[Path]:
    """Whichever of the checkpoint's files are there."""
    nearby = prefix.parent.iterdir() if prefix.parent.is_dir() else ()
    return sorted(file for file in nearby if prefix_of(file) == prefix and is_part(file))


def prefixes_in(folder: Path) -> list[Path]:
    return sorted({prefix_of(file) for file in entries(folder) if is_part(file)})


def readable_name(prefix: Path) -> str:
    """The name by which a restore op finds the checkpoint. A file that is missing is an error."""
    files = files_of(prefix)
    for file in [*files, *filter(Path.is_file, [prefix])]:
        refuse_lfs_pointer(file)
    if Path(f"{prefix}.index") in files:
        _shard_count(f"{prefix.name}.data", prefix.parent, files)
        return prefix.name
    if prefix in files:
        return prefix.name
    if any(file.name.startswith(f"{prefix.name}-") for file in files):
        return f"{prefix.name}-?????-of-{_shard_count(prefix.name, prefix.parent, files):05}"
    if prefix.is_file():
        raise LoadError(f"{prefix} is truncated, damaged or not a checkpoint.")
    others = [other.name for other in prefixes_in(prefix.parent) if other != prefix]
    hint = f" The folder's other checkpoints are: {listing(others)}." if others else ""
    raise LoadError(f"The model's variables are missing: there is no {prefix}.index.{hint}")


def _shard_count(stem: str, folder: Path, files: list[Path]) -> int:
    """How many shards the set that is whole has. An earlier save may have left part of another."""
    names = {file.name for file in files}
    matches = (_SUFFIX.search(name) for name in names if name.startswith(f"{stem}-"))
    counts = {int(match["shards"]) for match in matches if match} or {1}
    missing = {n: {f"{stem}-{i:05}-of-{n:05}" for i in range(n)} - names for n in counts}
    whole = sorted(count for count in counts if not missing[count])
    if not whole:
        absent = listing(sorted(missing[max(counts)]))
        raise LoadError(f"Variable shards are missing from {folder}: {absent}.")
    # Only an index says which of two whole sets is meant.
    if len(whole) > 1 and f"{stem.removesuffix('.data')}.index" not in names:
        raise LoadError(f"{folder / stem} was saved in {whole} shards. Remove the older files.")
    return whole[0]


def latest_in(folder: Path) -> Path | None:
    """The checkpoint that the folder's state file names, or else its only one. Never a guess."""
    present = prefixes_in(folder)
    choices = f"Name one of its checkpoints: {listing(prefix.name for prefix in present)}."
    state = compat.CheckpointState()
    if (folder / STATE_FILE).is_file() and not is_part(folder / STATE_FILE):
        try:
            text_format.Merge((folder / STATE_FILE).read_text("utf-8-sig", "replace"), state)
        except text_format.ParseError as error:
            if len(present) > 1:
                raise LoadError(
                    f"{folder / STATE_FILE} is damaged ({one_line(error)}), so the latest "
                    f"checkpoint of {folder} is not known. {choices}"
                ) from error
            state.Clear()
    if recorded := state.model_checkpoint_path:
        found = next(filter(files_of, map(prefix_of, _places(folder, recorded))), None)
        if found is None and present:
            raise LoadError(f"The latest checkpoint of {folder}, {recorded}, is missing. {choices}")
        return found
    if len(present) > 1:
        raise LoadError(f"No {STATE_FILE!r} file in {folder} says which is the latest. {choices}")
    return present[0] if present else None


def _places(folder: Path, recorded: str) -> list[Path]:
    """Where a recorded path may be today. A folder that was moved or copied means its own files."""
    path = PureWindowsPath(recorded)  # which takes both kinds of slash
    parts = path.parts[1:] if path.anchor else path.parts
    inside = [folder.joinpath(*parts[start:]) for start in range(len(parts))]
    return [*inside, Path(recorded)] if os.path.isabs(recorded) else inside
