"""Choosing the reader for a file, a folder or an upload."""

import io
import zipfile
import zlib
from fnmatch import fnmatch
from pathlib import Path

from vbench.domain.errors import InputError, Origin
from vbench.domain.records import Source
from vbench.formats import grids, pariksha
from vbench.formats.decoding import read_bytes
from vbench.formats.long_table import read_long_table

SUFFIXES = (*grids.SUFFIXES, ".zip")
MAX_UNZIPPED_BYTES = 500 * 2**20


def open_path(path: Path) -> Source:
    path = path.expanduser()
    if not path.is_dir():
        return open_bytes(read_bytes(path), str(path))
    if not any(path.glob(pariksha.OUTPUTS)):
        raise _unknown_layout(str(path))
    files = {
        file.relative_to(path).as_posix(): read_bytes(file)
        for pattern in pariksha.PATTERNS
        for file in path.glob(pattern)
    }
    return pariksha.read_pariksha(files, str(path))


def open_bytes(content: bytes, name: str) -> Source:
    if name.lower().endswith(".zip"):
        return pariksha.read_pariksha(_zipped_checkout(content, name), name)
    return read_long_table(content, name)


def _unknown_layout(name: str) -> InputError:
    return InputError(
        Origin(name),
        f"it is not a PARIKSHA checkout (there is no {pariksha.OUTPUTS})",
        "Give the top folder of the checkout, or the table files themselves.",
    )


def _zipped_checkout(content: bytes, name: str) -> dict[str, bytes]:
    """Only the files that are needed, read in memory. The checkout may be inside a folder."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            outputs = [path for path in archive.namelist() if fnmatch(path, f"*{pariksha.OUTPUTS}")]
            if not outputs:
                raise _unknown_layout(name)
            top = min(outputs, key=len).rpartition(pariksha.OUTPUTS.partition("*")[0])[0]
            members = {
                member.filename.removeprefix(top): member
                for member in archive.infolist()
                if member.filename.startswith(top)
                and any(fnmatch(member.filename.removeprefix(top), p) for p in pariksha.PATTERNS)
            }
            if sum(member.file_size for member in members.values()) > MAX_UNZIPPED_BYTES:
                raise InputError(
                    Origin(name),
                    f"it unpacks to more than {MAX_UNZIPPED_BYTES // 2**20} MB",
                    "Unpack it, and import the folder.",
                )
            return {path: archive.read(member) for path, member in members.items()}
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise InputError(
            Origin(name), "it is not a readable zip file", "Download or zip it again."
        ) from error
