"""The list of formats, and opening files, folders, zips and uploads with them."""

import io
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from pkgutil import resolve_name

from vbench.domain.errors import InputError, Origin, listing
from vbench.domain.records import Source
from vbench.formats import folders
from vbench.formats.folders import Folder, UnpackLimit
from vbench.formats.spec import File, Reader
from vbench.formats.spec import ReadOptions as ReadOptions
from vbench.formats.table.roles import check_roles
from vbench.formats.table.unused_options import unused_options
from vbench.formats.text_checks import check_texts
from vbench.text import limits
from vbench.text.decoding import read_bytes

# The first that recognises a file reads it. A table is any file with a table's suffix.
_READERS = (
    "vbench.formats.suites.shipped:SHIPPED_READER",
    "vbench.formats.bundle.reading:READER",
    "vbench.formats.logs.pariksha:READER",
    "vbench.formats.logs.mt_bench:READER",
    "vbench.formats.suites.dosa:READER",
    "vbench.formats.suites.shipped:FOLDER_READER",
    "vbench.formats.logs.pair_judgments:READER",
    "vbench.formats.logs.inspect_ai:READER",
    "vbench.formats.logs.kaggle:READER",
    "vbench.formats.logs.lm_eval:READER",
    "vbench.formats.logs.promptfoo:READER",
    "vbench.formats.chats.whatsapp:READER",
    "vbench.formats.table.prompt_list:READER",
    "vbench.formats.voice_notes:READER",
    "vbench.formats.table.reading:READER",
)
READERS: list[Reader] = [resolve_name(name) for name in _READERS]
_NOT_DATA = ("readme", "licen")  # how such files' names start


def suffixes() -> list[str]:
    return sorted({".zip"}.union(*(reader.suffixes for reader in READERS)))


def _reader_of(file: File) -> Reader | None:
    for reader in READERS:
        if not reader.suffixes or (file.suffix in reader.suffixes and not file.members):
            with suppress(InputError):  # it is raised again if the file comes to be read
                if reader.recognises(file):
                    return reader
    return None


@dataclass(slots=True)
class InputFiles:
    """All that the user gave, unpacked, with each file's reader."""

    readers: dict[File, Reader] = field(default_factory=dict)
    left_out: list[File] = field(default_factory=list)

    def add_file(self, file: File, depth: int = 0, limit: UnpackLimit | None = None) -> None:
        if file.suffix == ".zip" and depth < limits.ZIP_DEPTH:
            content = file.read()
            limit = limit or UnpackLimit(file.name, len(content))
            self.add_folder(file.name, folders.in_zip(content, file.name, limit), depth + 1, limit)
        elif reader := _reader_of(file):
            self.readers[file] = reader
        elif file.found_in:
            self.left_out.append(file)
        else:
            file.read()  # a mistyped path is told first
            fix = f"It reads {', '.join(suffixes())}."
            raise InputError(Origin(file.name), "vbench does not read this kind of file", fix)

    def add_folder(
        self, name: str, members: Folder, depth: int = 0, limit: UnpackLimit | None = None
    ) -> None:
        """Add a folder whole if a reader recognises it, and otherwise file by file."""
        if members and (reader := _reader_of(folder := File(name, members=members))):
            self.readers[folder] = reader
            return
        before = len(self.readers)
        for path, read in members.items():
            beside = partial(_in_folder, members, path)
            file = File(f"{name}/{path}", read, beside, found_in=PurePath(name, path).parent)
            if file.suffix != ".zip" and PurePath(path).name.lower().startswith(_NOT_DATA):
                self.left_out.append(file)
            else:
                self.add_file(file, depth, limit)
        if len(self.readers) == before:
            names = ", ".join(dict.fromkeys(reader.name for reader in reversed(READERS)))
            raise InputError(
                Origin(name),
                f"it holds no {names}, or anything else that vbench reads",
                f"Unpack it: zips are opened to a limit of {limits.ZIP_DEPTH} deep."
                if any(path.lower().endswith(".zip") for path in members)
                else "Check the path.",
            )

    def leave_out_companions(self) -> None:
        for reader in READERS:
            own = [file for file, its_reader in self.readers.items() if its_reader is reader]
            for file in reader.companions(own, list(self.readers)) if own else ():
                del self.readers[file]
                self.left_out.append(file)


def unpack_paths(paths: Iterable[Path], into: InputFiles | None = None) -> InputFiles:
    contents = into or InputFiles()
    for path in (path.expanduser() for path in paths):
        if path.is_dir():
            contents.add_folder(str(path), folders.on_disk(path))
        else:
            contents.add_file(File(str(path), partial(read_bytes, path), partial(_on_disk, path)))
    contents.leave_out_companions()
    return contents


def unpack_uploads(uploads: Iterable[tuple[str, bytes]]) -> InputFiles:
    contents, given = InputFiles(), list(uploads)
    for name, content in given:
        blocks = iter(partial(io.BytesIO(content).read, limits.BLOCK), b"")
        limits.check_file(name, len(content), blocks)
    together = File("the upload", members={name: partial(bytes, one) for name, one in given})
    if reader := _reader_of(together):
        return InputFiles({together: reader})
    for name, content in given:
        contents.add_file(File(name, partial(bytes, content), dict(given).get))
    contents.leave_out_companions()
    return contents


def _on_disk(file: Path, name: str) -> bytes | None:
    path = file.parent / PurePath(name).name
    return read_bytes(path) if path.is_file() else None


def _in_folder(folder: Folder, file: str, name: str) -> bytes | None:
    read = folder.get(str(PurePosixPath(file).parent / name))
    return read() if read else None


def open_sources(contents: InputFiles, options: ReadOptions) -> list[Source]:
    """Parse the files: first whole folders, then single files, then those that are combined."""
    check_roles(options.columns)
    sources, to_combine = list[Source](), defaultdict(list)
    for file, reader in sorted(contents.readers.items(), key=lambda pair: bool(pair[1].suffixes)):
        opened = reader.read(file, options)
        if reader.combine:
            to_combine[reader.combine].append(opened)
        else:
            opened.notes += [note for note in dict.fromkeys(file.notes) if note not in opened.notes]
            sources.append(opened)
    for combine, parts in to_combine.items():
        sources += combine(parts)
    attached = {name for source in sources for name in source.attachments}
    sources = [source for source in sources if PurePath(source.name).name not in attached]
    if unused := list(unused_options(sources, contents.readers.values(), options)):
        sources[0].warnings[:0] = unused
    for source in sources:
        if source.needs_cleaning:
            check_texts(source)
            if options.public:
                _mark_public(source)
    unread = (file for file in contents.left_out if PurePath(file.name).name not in attached)
    # Counted by suffix, since a file may be called after a person.
    if counts := Counter(file.suffix or "no ending" for file in unread):
        kinds = listing(f"{count} {suffix}" for suffix, count in counts.most_common())
        sources[0].warnings.append(f"Other files in the folders were left out: {kinds}.")
    return sources


def _mark_public(source: Source) -> None:
    if not source.may_be_public:
        raise InputError(
            Origin(source.name),
            f"it is a {source.kind}, which has participants, so it cannot be kept as public text",
            "Import it without --public, and it will be scrubbed.",
        )
    source.is_public = True
