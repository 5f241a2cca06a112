"""Outlook's .msg, by Microsoft's [MS-OXMSG]. python-oxmsg reads no attached message and no body in RTF."""

import datetime
from struct import iter_unpack
from typing import Any

from .. import limits
from ..document import Content, tidy, unread
from ..html import web_page
from ..mail import attachment, letter
from ..text import decode_declared
from .compound import stream

_SENT, _RECEIVED, _CODE_PAGE, _WEB_CODE_PAGE = 0x0039, 0x0E06, 0x3FFD, 0x3FDE
_CHARSETS = {65001: "utf-8", 20127: "ascii", 28591: "latin-1", 54936: "gb18030", 50220: "iso2022_jp", 20866: "koi8-r"}


def read_outlook(file: Any) -> Content:
    return _message(file, file.root, "")


def _message(file: Any, storage: Any, path: str) -> Content:
    fixed = stream(file, path + "__properties_version1.0")[24 if path else 32 :]
    numbers = {tag: value for _, tag, value in iter_unpack("<2H4xQ", fixed[: len(fixed) // 16 * 16])}

    def charset(tag: int) -> str:
        page = numbers.get(tag, 0) & 0xFFFF
        return _CHARSETS.get(page, f"cp{page}")

    def value(tag: str, folder: str = path) -> bytes:
        return stream(file, f"{folder}__substg1.0_{tag}")

    def text(tag: str, folder: str = path) -> str:
        if wide := value(tag + "001F", folder):
            return tidy(wide.decode("utf-16-le", "replace")).rstrip("\0")
        return decode_declared(value(tag + "001E", folder).rstrip(b"\0"), charset(_CODE_PAGE))

    name, address = text("0C1A") or text("0042"), next((a for a in (text("5D01"), text("0C1F")) if "@" in a), "")
    date = ""
    if ticks := numbers.get(_SENT) or numbers.get(_RECEIVED):
        moment = datetime.datetime(1601, 1, 1, tzinfo=datetime.UTC) + datetime.timedelta(seconds=ticks // 10**7)
        date = moment.isoformat(" ", "minutes")
    sender = f'"{name}" <{address}>' if address and name not in ("", address) else address or name
    headers = {"From": sender, "To": text("0E04"), "Cc": text("0E03"), "Bcc": text("0E02"), "Date": date}

    body = Content("")
    if page := value("10130102"):
        body = web_page(page, charset=charset(_WEB_CODE_PAGE), is_message=True)[0]
    elif page := text("1013").encode():
        body = web_page(page, charset="utf-8", is_message=True)[0]
    if not body.text:
        body = Content(text("1000").strip())
    if not body.text and (packed := value("10090102")):
        import compressed_rtf  # type: ignore[import-untyped]

        from .rtf import read_rtf

        limits.spend(len(packed) * 9, limits.UNPACKED_BYTES, "bytes uncompressed")  # the most that it can grow
        body = read_rtf(compressed_rtf.decompress(packed))

    attachments = []
    for entry in sorted(kid for kid in storage.kids if kid.name.startswith("__attach_version1.0_")):
        folder = f"{path}{entry.name}/"
        if inner := next((kid for kid in entry.kids if kid.name == "__substg1.0_3701000D"), None):
            with limits.nested():
                message = _message(file, inner, f"{folder}{inner.name}/")
            attachments.append(message.without(unread(not message.text, "embedded object")))
        else:
            title = text("3707", folder) or text("3704", folder) or text("3001", folder) or "unnamed"
            if text("370E", folder) == "multipart/signed":  # The whole of a signed message is in here.
                title = "signed.eml"
            attachments.append(attachment(value("37010102", folder), title, is_inline=bool(text("3712", folder))))
    return letter(headers | {"Subject": text("0037")}, [body], attachments)
