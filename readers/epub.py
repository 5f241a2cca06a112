"""E-books: the web pages in them, in their reading order."""

from ..core.errors import InputError
from .document import Content, joined, unread
from .html import web_page
from .office.package import Package, resolve


def read_package(package: Package) -> Content:
    index = package.xml("META-INF/container.xml").findall(".//{*}rootfile")[0].get("full-path", "")
    book = package.xml(index)
    parts = {item.get("id"): resolve(index, item.get("href", "")) for item in book.iterfind("{*}manifest/*")}
    pages = [parts.get(entry.get("idref"), "") for entry in book.iterfind("{*}spine/*")]
    if "META-INF/encryption.xml" in package:  # It also lists fonts that are merely scrambled.
        locked = package.xml("META-INF/encryption.xml").iter("{*}CipherReference")
        if {resolve("", entry.get("URI", "")) for entry in locked} & set(pages):
            raise InputError("it is encrypted against copying. Get a copy without DRM.")
    sheets = "".join(package.read(name).decode(errors="replace") for name in package.names if name.endswith(".css"))
    chapters, pictures = [], 0
    for number, page in enumerate(pages, 1):
        if page not in package:
            chapters.append(Content("").without(f"part {number} is missing from the file."))
            continue
        chapter, unseen = web_page(package.read(page), sheets)
        pictures += unseen
        has_title = chapter.places and not chapter.places[0][0]
        chapters.append(chapter if has_title else chapter._replace(places=((0, f"part {number}"), *chapter.places)))
    return joined(chapters).without(unread(pictures))
