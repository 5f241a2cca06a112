"""Choosing a file's reader: by its first bytes, since names are often wrong, and else by its suffix."""

import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import PurePath

from ..core.errors import InputError
from .document import Content, composed
from .plain import plain_places

# Readers are named, not imported, so that a format's library loads only when it is needed.
_ZIP, _OLE, _IMAGE = "archives.read_zip", "office.compound.read_compound", "pdf.ocr.read_image"
_BY_START = {
    rb"\s{0,9}%PDF-": "pdf.pages.read_pdf",
    rb"PK\x03\x04": _ZIP,
    rb"\xd0\xcf\x11\xe0": _OLE,
    rb"(?:\xef\xbb\xbf)?\s{0,9}\{\\rtf": "office.rtf.read_rtf",
    rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0": _IMAGE,
    rb"\x1f\x8b\x08": "archives.read_gzip",
    rb"(?:\xef\xbb\xbf)?WEBVTT\s": "transcripts.read_transcript",
}
_BY_SUFFIX = {
    "pdf": "pdf.pages.read_pdf",
    "csv": "csv.read_csv",
    "tsv": "csv.read_tsv",
    "json jsonl ndjson": "json.read_json",
    "ipynb": "json.read_notebook",
    "xml": "xml.read_xml",
    "html htm xhtml": "html.read_html",
    "md markdown": "text.read_markdown",
    "eml mht mhtml": "mail.read_mail",
    "mbox": "mail.read_mailbox",
    "vtt srt": "transcripts.read_transcript",
    "fodt fods fodp": "office.opendocument.read_flat",
    "docx docm xlsx xlsm pptx pptm odt ods odp epub zip": _ZIP,
    "ppt msg": _OLE,
    "png jpg jpeg tif tiff gif bmp webp": _IMAGE,
}
_READERS = {f".{suffix}": reader for suffixes, reader in _BY_SUFFIX.items() for suffix in suffixes.split()}
# Many programs export a web page or a table, and name it so that Word or Excel opens it.
_EXPORTS = {rb"\s*MIME-Version": ".mht", rb"(?is).{0,999}<(?:html|table)\b(?!:)": ".html", rb".{0,9}<\?xml": ".xml"}
_MAIL = re.compile(
    rb"(?i)From \S+ .*\d:\d\d.*\n[\w-]+:"
    rb"|(?:[\w-]++:.*\n(?:[ \t].*\n)*+){0,99}(?:Return-Path|Received|Delivered-To|Message-ID|MIME-Version):"
)
_CONVERT = {
    "pages numbers key wpd wps one vsd vsdx pub mobi djvu xps": "Export it as PDF",
    "xlsb": "Save it as .xlsx",
    "heic heif avif": "Save it as JPEG",
    "pst ost": "Export its messages as .msg or .mbox",
    "7z rar tar tgz bz2 xz": "Unpack it first",
    "mp3 mp4 m4a wav mov ogg flac webm": "Give its transcript",
}


def can_recognise() -> bool:
    """Whether the `ocr` extra is installed, so that scans and pictures are read."""
    return all(find_spec(module) for module in ("rapidocr", "onnxruntime"))


def content(data: bytes, name: str) -> Content:
    """The content of a file, or of one inside it. The `InputError` that it raises does not name the file."""
    if not data:
        raise InputError("it is empty. Give a file that holds text.")
    suffix = PurePath(name).suffix.lower()
    module, _, function = _reader(data, suffix).rpartition(".")
    reader = getattr(import_module(f".{module}", __package__), function)
    try:
        found: Content = reader(data, name) if function == "read_gzip" else reader(data)
    except (InputError, MemoryError):
        raise
    except RecursionError as error:
        raise InputError("it is nested too deeply. Flatten it, or save it as plain text.") from error
    except Exception as error:  # The parsers raise errors of every type on a damaged file.
        kind = f"a {suffix}" if suffix else "a known kind of"
        raise InputError(f"it is damaged, cut off or not {kind} file. Save or download it again.") from error
    if not found.text or found.text.isspace():
        if not found.skipped:
            raise InputError("it holds no text. Give a file that does.")
        remedy = " If it is a scan, give it as a PDF or a picture." * found.skipped[0].endswith("not read.")
        raise InputError(f"it holds no text that could be read: {found.skipped[0]}{remedy}")
    return found if found.places else Content(text := composed(found.text), plain_places(text), found.skipped)


def _reader(data: bytes, suffix: str) -> str:
    for suffixes, remedy in _CONVERT.items():
        if suffix[1:] in suffixes.split() and b"\0" in data[:4096]:  # A .key or a .pub may also be text.
            raise InputError(f"the {suffix} format is not supported. {remedy}.")
    for start, reader in _BY_START.items():
        if re.match(start, data, re.S):
            return reader
    if suffix in (".doc", ".xls"):
        plain = ".tsv" if suffix == ".xls" else ".txt"
        suffix = next((real for start, real in _EXPORTS.items() if re.match(start, data)), plain)
    elif suffix not in (*_READERS, ".txt") and _MAIL.match(data):  # as mail programs keep it, with no suffix
        suffix = ".mbox"
    return _READERS.get(suffix, "text.read_text")
