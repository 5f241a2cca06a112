"""Files inside files: attachments, the members of an archive, and the formats that are zip archives."""

import gzip
import io
import re
from importlib import import_module
from pathlib import PurePosixPath

from ..core.errors import InputError
from . import limits
from .document import Content, joined, one_line, printable, under
from .formats import content
from .office.package import Package

_BY_MAIN_PART = {"word": "docx", "xl": "xlsx", "ppt": "pptx", "document": "docx", "workbook": "xlsx"}


def inner_file(data: bytes, name: str, kind: str) -> Content:
    """A file inside another, under a line that names it. One that cannot be read does not stop the rest."""
    name = printable(name)
    with limits.nested():
        try:
            found = content(data, name)
        except limits.LimitError:
            raise
        except InputError as error:
            return Content("", skipped=(f"{name} was not read: {error}",))
    title = f"{kind}: {name}\n\n"
    places = tuple((offset and offset + len(title), place) for offset, place in found.places)
    skipped = tuple(f"{name}: {sentence}" for sentence in found.skipped)
    return under(PurePosixPath(name).name, Content(title + found.text, places, skipped))


def read_zip(data: bytes) -> Content:
    package = Package(data)
    media_type = one_line(package.read("mimetype").decode(errors="replace")) if "mimetype" in package else ""
    if "META-INF/container.xml" in package:
        module = "epub"
    elif "opendocument" in media_type or ("content.xml" in package and "META-INF/manifest.xml" in package):
        module = "office.opendocument"
    elif "[Content_Types].xml" in package:
        if not (kind := _BY_MAIN_PART.get(re.split("[/.]", package.main.lower())[0])):
            raise InputError("it is not a Word, Excel or PowerPoint document. Export it as PDF.")
        module = f"office.{kind}"
    else:
        names = [n for n in package.names if not any(part.startswith((".", "~$", "__MACOSX")) for part in n.split("/"))]
        limits.check(len(names), limits.INNER_FILES, "files inside it")
        return joined(inner_file(package.read(name), name, "File") for name in sorted(names))
    found: Content = import_module(f".{module}", __package__).read_package(package)
    return found


def read_gzip(data: bytes, name: str) -> Content:
    unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.FILE_BYTES + 1)
    limits.check(len(unpacked), limits.FILE_BYTES, "bytes uncompressed")
    limits.spend(len(unpacked), limits.UNPACKED_BYTES, "bytes uncompressed")
    with limits.nested():
        return content(unpacked, name.removesuffix(".gz"))
