"""E-mail: each message's headers and text, with its attachments read as their own formats."""

import base64
import email
import mimetypes
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.policy import Compat32
from email.utils import parseaddr, parsedate_to_datetime

from ..core.errors import InputError
from . import limits
from .archives import inner_file
from .document import Content, joined, one_line, tidy, under
from .html import web_page
from .plain import plain_places
from .text import decode, decode_declared, read_text

_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")
_NEXT_MESSAGE = re.compile(rb"(?:\A|\n)From \S+ [^\n]*\d:\d\d[^\n]*\n")
_ICON_BYTES = 30_000  # A smaller picture in a message's text is a logo.
_NOT_CONTENT = ("pkcs7-signature", "pgp-signature", "/css", "javascript")


class _BareBytes(Compat32):
    """Some programs put bytes in a header as they are, even in a file's name, where the library would lose them."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value if value.isascii() else decode(value.encode(errors="surrogateescape"))


def read_mail(data: bytes) -> Content:
    message = email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=_BareBytes())
    return _message(message) if message.keys() else read_text(data)


def read_mailbox(data: bytes) -> Content:
    # A line of the text that begins with "From " was given a ">", so that it would not begin a message.
    messages = (re.sub(rb"\n>(>*From )", rb"\n\1", message) for message in _NEXT_MESSAGE.split(data))
    return joined(_or_skipped(message, number) for number, message in enumerate(filter(bytes.strip, messages), 1))


def _or_skipped(message: bytes, number: int) -> Content:
    try:
        return read_mail(message)
    except limits.LimitError:
        raise
    except InputError as error:
        return Content("").without(f"message {number} was not read: {error}")


def letter(headers: dict[str, str], body: Iterable[Content], attachments: Iterable[Content]) -> Content:
    """One message. Its place is its sender and its day."""
    name, address = parseaddr(headers["From"])
    place = ", ".join(filter(None, [name or address or headers["From"], headers["Date"][:10]])) or "message"
    head = Content("\n".join(f"{key}: {one_line(value)}" for key, value in headers.items() if value.strip()))
    text = joined([head, *body])
    return joined(
        [under(place, text._replace(places=plain_places(text.text) if len(text.text) > 3000 else ())), *attachments]
    )


def attachment(data: bytes, name: str, is_inline: bool) -> Content:
    if is_inline and len(data) < _ICON_BYTES and (mimetypes.guess_type(name)[0] or "").startswith("image/"):
        return Content("")
    return inner_file(data, name, "Attachment")


def _message(message: Message) -> Content:
    headers = {name: ", ".join(map(_header, message.get_all(name, []))) for name in _HEADERS}
    with suppress(ValueError, OverflowError):
        headers["Date"] = parsedate_to_datetime(headers["Date"]).isoformat(" ", "minutes")
    attachments: list[Content] = []
    return letter(headers, list(_body(message, attachments)), attachments)


def _body(part: Message, attachments: list[Content]) -> Iterator[Content]:
    kind, payload = part.get_content_type(), part.get_payload()
    parts = [entry for entry in payload if isinstance(entry, Message)] if isinstance(payload, list) else []
    if kind.startswith("multipart/") and "\nContent-Type:" in str(part.epilogue if parts else payload):
        yield Content("").without("a damaged part of the message was not read.")
        if not parts:
            return
    if kind == "multipart/encrypted" or kind.endswith("pkcs7-mime"):
        yield Content("").without("an encrypted or sealed message was not read. Open it, and save its text.")
    elif kind == "multipart/alternative" and parts:
        # The last is the fullest. The plain one loses tables and strikes, and may only say "see the HTML".
        pages = [entry for entry in parts if entry.get_content_type() != "text/calendar"]
        readings = (list(_body(entry, attachments)) for entry in reversed(pages))
        yield from next((reading for reading in readings if any(content.text.strip() for content in reading)), [])
        yield from (content for entry in parts if entry not in pages for content in _body(entry, attachments))
    elif kind in ("message/rfc822", "message/global") and parts:
        with limits.nested():
            is_packed = not parts[0].keys() and "base64" in part.get("Content-Transfer-Encoding", "").lower()
            inner = read_mail(base64.b64decode(f"{parts[0].get_payload()}==")) if is_packed else _message(parts[0])
            attachments.append(inner)
    elif kind.startswith("message/") and parts:  # a report on delivery, whose parts are only headers
        yield Content("\n".join(f"{key}: {_header(value)}" for entry in parts for key, value in entry.items()))
    elif parts:
        for entry in parts:
            yield from _body(entry, attachments)
    elif not kind.endswith(_NOT_CONTENT):
        if encoding := part["Content-Transfer-Encoding"]:  # With a space after it, the library leaves base64 as it is.
            part.replace_header("Content-Transfer-Encoding", encoding.strip())
        data = part.get_payload(decode=True)
        assert isinstance(data, bytes)
        name, charset = _header(part.get_filename() or ""), part.get_content_charset()
        if kind == "text/html" and not name:
            yield web_page(data, charset=charset, is_message=True)[0]
        elif kind.startswith(("text/", "multipart/")) and not name:
            yield Content(_unflowed(decode_declared(data, charset), part).strip())
        elif data:
            if "." not in name:
                name = (name or "unnamed") + (mimetypes.guess_extension(kind) or "")
            if charset and kind in ("text/plain", "text/csv"):
                with suppress(InputError):
                    data = decode_declared(data, charset).encode()
            attachments.append(attachment(data, name, part.get_content_disposition() != "attachment"))


def _unflowed(text: str, part: Message) -> str:
    """In flowed text, a line that ends with a space runs on."""
    if str(part.get_param("format")).lower() != "flowed":
        return text
    return re.sub(r"(?<!\n--) \n(?:>+ ?)?", "" if str(part.get_param("delsp")).lower() == "yes" else " ", text)


def _header(value: str) -> str:
    def text(word: str | bytes, charset: str | None) -> str:
        if isinstance(word, str):
            return word
        return decode_declared(word, charset) if charset else word.decode("raw-unicode-escape")

    try:
        return one_line("".join(text(*word) for word in decode_header(value)))
    except (HeaderParseError, ValueError):
        return one_line(tidy(value))
