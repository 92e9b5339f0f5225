"""`writeup.json`: an export's recipes and signatures, and the files that are its own."""

import json
from pathlib import Path

from pydantic import BaseModel, ValidationError

from vbench.domain.errors import InputError, Origin
from vbench.domain.writeup import Item
from vbench.text.decoding import decode, parse_json, read_bytes

NAME = "writeup.json"
FORMAT = 2  # version 1 had no edits for print, so its reader would drop them without a word


class Writeup(BaseModel):
    vbench_writeup: int = FORMAT
    study: str = ""
    items: list[Item]
    files: list[str] = []

    def as_json(self) -> str:
        return json.dumps(self.model_dump(), ensure_ascii=False, indent=1) + "\n"


def read_writeup(path: Path) -> Writeup:
    path = path / NAME if path.is_dir() else path
    return parse_writeup(read_bytes(path), str(path))


def parse_writeup(content: bytes, name: str) -> Writeup:
    origin = Origin(name)
    try:
        writeup = Writeup.model_validate(parse_json(decode(content, name), origin))
    except InputError as error:
        raise InputError(origin, f"it is not a write-up: {error.cause}", error.fix) from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        cause = f"it is not a write-up ({f'{place}: ' if place else ''}{first['msg']})"
        raise InputError(origin, cause, f"Give the {NAME} of an export.") from error
    if writeup.vbench_writeup > FORMAT:
        raise InputError(origin, "a newer vbench wrote it", "Upgrade vbench to read it.")
    return writeup
