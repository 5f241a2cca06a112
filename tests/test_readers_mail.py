import gzip
import io
import subprocess
import sys
from email.message import EmailMessage

import compressed_rtf
import pytest
from sample_files import archive, outlook, pdf

from context_engine.core.errors import InputError
from context_engine.readers import limits, read_bytes, read_stream

SENT = 133_549_686_000_000_000  # 2024-03-15 09:30 UTC, in Windows' ticks


def message(text="The rent is due.", sender="Ana <ana@example.com>", **attachments):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = sender, "张三 <zhang@example.com>", "租金"
    mail["Date"] = "Fri, 15 Mar 2024 09:30:00 +0800"
    mail.set_content(text)
    for name, data in attachments.items():
        mail.add_attachment(data, "application", "octet-stream", filename=name.replace("_", "."))
    return mail


def places(document):
    return [place for _, place in document.places]


def test_a_message_gives_its_headers_and_its_attachments_in_their_own_formats():
    locked = pdf([(72, 700, "Text")], encrypt="secret")
    mail = message(lease_pdf=pdf([(72, 700, "One")], [(72, 700, "Two")]), locked_pdf=locked, 价格_csv=b"a,b\n1,2")
    document = read_bytes(bytes(mail), "a.eml")
    assert document.text.split("\n\n") == [
        "From: Ana <ana@example.com>\nTo: 张三 <zhang@example.com>\nDate: 2024-03-15 09:30+08:00\nSubject: 租金",
        *("The rent is due.", "Attachment: lease.pdf", "One", "Two", "Attachment: 价格.csv", "| a | b |\n| 1 | 2 |"),
    ]
    assert places(document) == ["Ana, 2024-03-15", "lease.pdf, p. 1", "lease.pdf, p. 2", "价格.csv"]
    assert document.text[document.places[2][0] :].startswith("Two")
    assert document.skipped == ("a.eml: locked.pdf was not read: it is encrypted. Save a copy with no password.",)


def test_of_two_versions_the_one_with_formatting_is_read_and_a_logo_is_passed_over():
    mail = message("Pay in 3060 days.")
    mail.add_alternative("<p>Pay in <s>30</s>60 days.</p><footer>Acme Ltd</footer>", subtype="html")
    mail.get_payload()[1].add_related(b"\x89PNG", "image", "png", cid="<logo>")
    document = read_bytes(bytes(mail), "a.eml")
    assert document.text.endswith("租金\n\nPay in {struck: 30}60 days.\n\nAcme Ltd") and not document.skipped


@pytest.mark.parametrize(
    ("rest", "text"),
    [
        ("Content-Type: text/plain; charset=gb2312\n\n朱镕基".encode("gbk"), "朱镕基"),
        (b"Content-Type: text/plain; charset=no-such\n\ncaf\xc3\xa9", "café"),
        (b"Content-Type: text/plain; format=flowed\n\nnot \nrefundable", "not refundable"),
        (b"Content-Transfer-Encoding: base64 \n\nUmVudA==", "Rent"),
        ("Subject: 租金到期\n\nx".encode(), "Subject: 租金到期\n\nx"),
        (b"Date: last Friday\nContent-Type: multipart/mixed; boundary=gone\n\nRent", "Date: last Friday\n\nRent"),
    ],
)
def test_mail_from_careless_programs_is_read(rest, text):
    assert read_bytes(b"From: a@example.com\n" + rest, "a.eml").text.endswith(text)


def test_an_encrypted_message_is_reported():
    document = read_bytes(b"From: a@example.com\nContent-Type: application/pkcs7-mime\n\nAAAA", "a.eml")
    assert "AAAA" not in document.text and "encrypted" in document.skipped[0]


@pytest.mark.parametrize("name", ["all.mbox", "Inbox"])
def test_a_mailbox_has_a_place_for_each_message_and_for_a_forwarded_one(name):
    second = message(">From now on, pay monthly.\nFrom 9:00 is fine.", "Bo <bo@example.com>")
    second.add_attachment(message("Earlier", "cy@example.com"))
    data = b"".join(b"From - Fri Mar 15 09:30:00 2024\n" + bytes(mail) + b"\n" for mail in (message(), second))
    document = read_bytes(data, name)
    assert places(document) == ["Ana, 2024-03-15", "Bo, 2024-03-15", "cy@example.com, 2024-03-15"]
    assert "\nFrom now on, pay monthly.\nFrom 9:00 is fine." in document.text


def test_an_outlook_message_is_read_with_its_attachments_and_attached_messages():
    rich = compressed_rtf.compress(rb"{\rtf1 Pay in {\strike 30}60 days.}")
    inner = outlook({"0C1A": "Bo", "1009": rich}, sent=SENT, is_inner=True)
    properties = {"0C1A": "Li, Ana", "0C1F": "ana@example.com", "0E04": "Bo", "0037": "租金", "1000": "Due.\r\nPay."}
    data = outlook(properties, [{"3707": "p.csv", "3701": b"a,b\n1,2"}, {"3701": inner}], SENT)
    document = read_bytes(data, "a.msg")
    assert document.text.split("\n\n") == [
        'From: "Li, Ana" <ana@example.com>\nTo: Bo\nDate: 2024-03-15 09:30+00:00\nSubject: 租金',
        *("Due.\nPay.", "Attachment: p.csv", "| a | b |\n| 1 | 2 |"),
        *("From: Bo\nDate: 2024-03-15 09:30+00:00", "Pay in {struck: 30}60 days."),
    ]
    assert places(document) == ["Li, Ana, 2024-03-15", "p.csv", "Bo, 2024-03-15"]


def test_an_archive_gives_each_file_and_names_those_that_it_cannot():
    data = archive({"b.md": "# Rent\nDue", "in/a.txt": "One", "__MACOSX/._a": "x", "c.pdf": "x"})
    document = read_bytes(data, "a.zip")
    assert document.text == "File: b.md\n\n# Rent\nDue\n\nFile: in/a.txt\n\nOne"
    assert places(document) == ["b.md, Rent", "a.txt"] and document.skipped[0].startswith("a.zip: c.pdf was not read")


def test_files_inside_files_share_the_limits_of_the_outermost(monkeypatch):
    data = b"text"
    for _ in range(limits.NESTING + 1):
        data = archive({"a": data})
    with pytest.raises(InputError, match="over the limit of 10 levels"):
        read_bytes(data, "a.zip")
    inner = archive({"a.txt": "x" * 600})
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    assert read_bytes(bytes(message(a_zip=inner)), "a.eml")
    with pytest.raises(InputError, match="over the limit of 1,000 bytes uncompressed"):
        read_bytes(bytes(message(a_zip=inner, b_zip=inner)), "a.eml")
    monkeypatch.setattr(limits, "INNER_FILES", 2)
    with pytest.raises(InputError, match="over the limit of 2 files"):
        read_bytes(bytes(message(a=b"x", b=b"x", c=b"x")), "a.eml")


def test_a_stream_that_never_ends_is_refused_at_the_limit(monkeypatch):
    class Endless(io.RawIOBase):
        def readable(self):
            return True

        def readinto(self, buffer):
            return len(buffer)

    monkeypatch.setattr(limits, "FILE_BYTES", 100_000)
    with pytest.raises(InputError, match=r"^Cannot read stdin: it is over the limit of 100,000 bytes"):
        read_stream(io.BufferedReader(Endless()), "stdin")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="caps the memory of a process")
def test_a_small_file_that_unpacks_to_gigabytes_is_refused_in_little_memory(tmp_path):
    (tmp_path / "a.eml").write_bytes(bytes(message(a_gz=gzip.compress(bytes(10**7)) * 500)))
    code = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9));"
        "from context_engine.readers import read; read(sys.argv[1])"
    )
    result = subprocess.run([sys.executable, "-c", code, tmp_path / "a.eml"], capture_output=True, text=True)
    assert "over the limit of 200,000,000 bytes uncompressed" in result.stderr.splitlines()[-1]
