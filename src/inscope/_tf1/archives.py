"""Unpack a model that is shipped as a tar or zip file."""

from __future__ import annotations

import lzma
import shutil
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from pathlib import Path

from inscope._tf1.damage import one_line
from inscope.errors import LoadError

MAX_BYTES = 10 * 10**9
MAX_MEMBERS = 100_000

_ZIP_START = b"PK\x03\x04"
_GZIP_START = b"\x1f\x8b"
_BLOCK = 1 << 20
# zipfile reports a password, and a compression that it lacks, as a RuntimeError.
_SYMPTOMS = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
)


def is_archive(file: Path) -> bool:
    start = _start(file)
    # To tarfile, a file of zeros is an empty archive.
    return start.startswith((_ZIP_START, _GZIP_START)) or (any(start) and tarfile.is_tarfile(file))


def _start(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(len(_ZIP_START))


class Unpacked:
    """An archive's contents, in a temporary folder that lasts no longer than this object."""

    def __init__(self, archive: Path) -> None:
        self.archive = archive
        self.folder = Path(tempfile.mkdtemp(prefix="inscope-"))
        self.remove = weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        self._bytes = self._members = 0

    def fill(self) -> None:
        try:
            (self._unzip if _start(self.archive) == _ZIP_START else self._untar)()
        except _SYMPTOMS as error:
            raise LoadError(f"Cannot unpack {self.archive}: {one_line(error)}") from error

    def _unzip(self) -> None:
        with zipfile.ZipFile(self.archive) as archive:
            for member in archive.infolist():
                self._count(member.file_size)
                # Windows PowerShell separates folders by backslashes.
                member.filename = member.filename.replace("\\", "/")
            archive.extractall(self.folder, archive.infolist())

    def _untar(self) -> None:
        if not hasattr(tarfile, "data_filter"):
            raise LoadError(f"This Python cannot unpack {self.archive} safely. Unpack it yourself.")
        with tarfile.open(self.archive) as archive:
            for member in archive:
                self._count(member.size)
                archive.extract(member, self.folder, filter="data")
            # The checksum of a compressed file is compared only when its end is read.
            while archive.fileobj and (rest := archive.fileobj.read(_BLOCK)):
                self._count(len(rest))

    def _count(self, size: int) -> None:
        self._bytes += size
        self._members += 1
        if self._bytes > MAX_BYTES or self._members > MAX_MEMBERS:
            raise LoadError(
                f"{self.archive} holds more than {MAX_BYTES / 10**9:g} GB or {MAX_MEMBERS:,} "
                "files, which is the limit. Unpack it yourself, and name the folder."
            )
