"""What Word, PowerPoint and Excel files share: a zip archive of XML parts."""

import io
from zipfile import ZipFile

from lxml import etree

from ..core.errors import InputError
from . import limits

Element = etree._Element

# Office wraps an encrypted file in the container that its formats used before 2007.
_OLD_CONTAINER = b"\xd0\xcf\x11\xe0"


def checked(data: bytes) -> io.BytesIO:
    """The archive, once it is known to be open to us and of a sane size. `zipfile` stops at a part's stated size."""
    if data.startswith(_OLD_CONTAINER):
        raise InputError("it is encrypted, or in Office's format from before 2007. Save a new copy with no password.")
    with ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
    limits.check(sum(part.file_size for part in parts), limits.UNPACKED_BYTES, "bytes uncompressed")
    return io.BytesIO(data)


def parse(xml: bytes) -> Element:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))
