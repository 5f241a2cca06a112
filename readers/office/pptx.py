"""PowerPoint: each slide's title, text, tables, charts, diagrams, notes and comments."""

from ..document import Content, by_place, paragraphs
from ..marks import comment
from .drawing import Drawings, shape_text
from .package import Package, R


def read_package(package: Package) -> Content:
    drawings, main = Drawings(package), package.main
    lists = package.related(main, "commentAuthors", "authors")
    authors = {author.get("id"): author.get("name") for part in lists for author in package.xml(part)}

    def slide(part: str) -> str:
        blocks = sorted(drawings.blocks(package.xml(part), part), key=lambda block: not block.startswith("# "))
        for page in package.related(part, "notesSlide"):
            notes = paragraphs(drawings.blocks(package.xml(page), page))
            blocks.append(notes and f"Notes: {notes}")
        for comments in package.related(part, "comments"):
            for remark in package.xml(comments).iter("{*}cm", "{*}reply"):
                text = remark.findtext("{*}text") or " ".join(map(shape_text, remark.iterchildren("{*}txBody")))
                blocks.append(comment(authors.get(remark.get("authorId")), text))
        return paragraphs(blocks)

    parts = [package.linked(main, entry.get(R + "id")) for entry in package.xml(main).iterfind("{*}sldIdLst/*")]
    content = by_place((f"slide {number}", slide(part)) for number, part in enumerate(parts, 1) if part)
    lost = (f"slide {number} is missing from the file." for number, part in enumerate(parts, 1) if not part)
    return drawings.report(content).without(*lost)
