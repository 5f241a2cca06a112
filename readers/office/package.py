"""A zip archive of XML parts, as Office, OpenDocument and EPUB files are."""

import io
import posixpath
import re
from functools import cached_property
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from ...core.errors import InputError
from .. import limits

Element = etree._Element

ENCRYPTED = "it is encrypted. Save a copy with no password."
R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"  # a second copy, for old programs

_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")  # Strict Open XML differs in its namespaces.


class Package:
    def __init__(self, data: bytes) -> None:
        self._archive = ZipFile(io.BytesIO(data))
        members = [member for member in self._archive.infolist() if not member.is_dir()]
        # `zipfile` stops at a member's stated size.
        limits.check(sum(member.file_size for member in members), limits.UNPACKED_BYTES, "bytes uncompressed")
        self.names = [member.filename.replace("\\", "/") for member in members]
        self._members = {name.lower(): member for name, member in zip(self.names, members, strict=True)}
        self._links: dict[str, dict[str, tuple[str, str]]] = {}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._members

    def read(self, name: str) -> bytes:
        member = self._members[name.lower()]
        if member.flag_bits & 1:
            raise InputError(ENCRYPTED)
        # Each reading counts, since many links can lead to one part.
        limits.spend(member.file_size, limits.UNPACKED_BYTES, "bytes uncompressed")
        return self._archive.read(member)

    def xml(self, name: str) -> Element:
        return parse(_STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", self.read(name)))

    @cached_property
    def main(self) -> str:
        return next(iter(self.related("", "officeDocument")), "")

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """By id, the kind and name of each part that this one links to. A link that leads nowhere is left out."""
        if part not in self._links:
            folder, name = posixpath.split(part)
            index = posixpath.join(folder, "_rels", name + ".rels")
            self._links[part] = {
                link.get("Id", ""): (link.get("Type", "").rpartition("/")[2], target)
                for link in (self.xml(index) if index in self else ())
                if (target := resolve(part, link.get("Target", ""))) in self and link.get("TargetMode") != "External"
            }
        return self._links[part]

    def related(self, part: str, *kinds: str) -> list[str]:
        return [target for wanted in kinds for kind, target in self.links(part).values() if kind == wanted]

    def linked(self, part: str, link: str | None) -> str:
        """The part that a link's id leads to, or ""."""
        return self.links(part).get(link or "", ("", ""))[1]


def resolve(part: str, address: str) -> str:
    path = posixpath.join("/" + posixpath.dirname(part), unquote(address).replace("\\", "/"))
    return posixpath.normpath(path).lstrip("/")


def parse(xml: bytes) -> Element:
    limits.check(xml.count(b"<"), limits.XML_TAGS, "tags")
    parser = etree.XMLParser(resolve_entities="internal", remove_comments=True, remove_pis=True, huge_tree=True)
    return etree.fromstring(xml, parser)


def local(element: Element) -> str:
    """A tag without its namespace."""
    return str(element.tag).rpartition("}")[2]


def text_in(element: Element | None) -> str:
    return "" if element is None else "".join(map(str, element.itertext()))
