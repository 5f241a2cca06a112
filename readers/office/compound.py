"""Microsoft's container from before 2007. The streams in it tell its format."""

import io
from typing import Any

import olefile  # type: ignore[import-untyped]

from ...core.errors import InputError
from .. import limits
from ..document import Content
from .package import ENCRYPTED


def read_compound(data: bytes) -> Content:
    file = olefile.OleFileIO(io.BytesIO(data))
    if file.exists("EncryptedPackage") or file.exists("EncryptedSummary") or file.exists("\x06DataSpaces"):
        raise InputError(ENCRYPTED)
    if file.exists("WordDocument"):
        from .doc import read_doc

        return read_doc(file)
    if file.exists("PowerPoint Document"):
        from .ppt import read_ppt

        return read_ppt(stream(file, "PowerPoint Document"), stream(file, "Current User"))
    if book := stream(file, "Workbook") or stream(file, "Book"):
        from .xls import read_xls

        return read_xls(book)
    if file.exists("__properties_version1.0"):
        from .outlook import read_outlook

        return read_outlook(file)
    raise InputError("it is not a Word, Excel, PowerPoint or Outlook file. Export it as PDF.")


def stream(file: Any, name: str) -> bytes:
    """A stream's bytes, or none if it is absent."""
    if not file.exists(name):
        return b""
    limits.spend(file.get_size(name), limits.UNPACKED_BYTES, "bytes uncompressed")
    data = bytes(file.openstream(name).read())
    if len(data) < file.get_size(name):
        raise EOFError(name)
    return data


def rewrite(file: Any, name: str, data: bytes) -> None:
    """Replace a stream's bytes. olefile would follow sectors that link in a circle until memory ran out."""
    for entry in file.root, file.root.kids_dict[name.lower()]:
        links, at, seen = file.minifat if entry.is_minifat else file.fat, entry.isectStart, set()
        while at < len(links):
            if at in seen:
                raise ValueError("the sectors link in a circle")
            seen.add(at)
            at = links[at]
    file.write_stream(name, data)
