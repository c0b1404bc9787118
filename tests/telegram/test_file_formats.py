"""Files as Windows, Word, Excel and Jupyter save them, and archives of logs."""

import gzip
import io
import json
import tarfile
import zipfile
from datetime import date

import docx
import openpyxl
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from infra.documents import read_document
from models.failures import Problem
from models.text.decoding import decode

PRICES = "Товар;Цена;Город\r\nЧай;100;Москва\r\nКофе;250;Казань\r\n"


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(name, content):
    member = tarfile.TarInfo(name)
    member.size = len(content)
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def specification():
    document = docx.Document()
    document.add_heading("Refunds", 2)
    document.add_paragraph("Within 14 days", "List Bullet")
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("Limit", "500"), strict=True):
        cell.text = text
    return saved(document)


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["ignored"])
    book.create_sheet("Orders").append(["tea, green", 12, date(2024, 3, 1)])
    return saved(book)


def notebook():
    error = {"output_type": "error", "ename": "KeyError", "evalue": "x", "traceback": ["\x1b[31mKeyError: x"]}
    plot = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "QUJD" * 5000}}
    cell = {"cell_type": "code", "metadata": {}, "execution_count": 1, "source": ["a = 1\n", "plot(a)"]}
    cells = [cell | {"outputs": [plot, error]}]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}).encode()


@pytest.mark.slow
async def test_office_files_notebooks_archives_and_windows_text_reach_the_model(repodesk):
    member = repodesk.member()
    repodesk.model.on("formats: read", "Read them.")
    logs = {"ci/1.log": "step one", "core": b"\0\1", "old.tgz": tarred("2.log", b"step two")}
    files = {
        "build.log": ("Access is denied.\r\n".encode("utf-16"), "\nAccess is denied.\n"),
        "prices.csv": (PRICES.encode("cp1251"), "Чай;100;Москва"),
        "spec.docx": (specification(), "## Refunds\n- Within 14 days\n| Limit | 500 |"),
        "orders.xlsx": (workbook(), '== Orders ==\n"tea, green",12,2024-03-01'),
        "plot.ipynb": (notebook(), "a = 1\nplot(a)\n\n[Output]\n(image/png)\n\n[Output]\nKeyError: x"),
        "app.log.gz": (gzip.compress(b"out of memory"), "out of memory"),
        "logs.zip": (zipped(logs), "== old.tgz/2.log ==\nstep two"),
    }
    for name, (content, _) in files.items():
        member.attach(
            "document", content, name=name, album="f", caption="formats: read" * (name == "logs.zip")
        )
    assert (await member.next_message()).text == "Read them."
    [call] = repodesk.model.calls_about("formats: read")
    assert [name for name, (_, text) in files.items() if text not in call.question] == []
    assert "== core ==\n[Not read: it is not text" in call.question and "QUJD" not in call.question


async def test_tracked_changes_and_form_fields_of_a_word_file_are_read():
    document = docx.Document()
    changed = (
        "<w:r><w:t>Days:</w:t></w:r><w:del><w:r><w:delText>14</w:delText></w:r></w:del>"
        "<w:ins><w:r><w:t>30</w:t></w:r></w:ins>"
    )
    field = "<w:sdtPr/><w:sdtContent><w:p><w:r><w:t>Approved</w:t></w:r></w:p></w:sdtContent>"
    for place, (tag, inner) in enumerate([("w:p", changed), ("w:sdt", field)]):
        document.element.body.insert(place, parse_xml(f"<{tag} {nsdecls('w')}>{inner}</{tag}>"))
    assert (await read_document(saved(document), 1000)).text == "Days:30\nApproved"


async def test_a_text_whose_encoding_is_a_guess_says_so():
    assert (await read_document(PRICES.encode(), 1000)).text == PRICES
    damaged = await read_document(PRICES.encode() + b"\xff\n", 1000)
    assert PRICES in damaged.text or damaged.text.startswith("[Not valid UTF-8, so read as ")


async def test_a_long_file_in_an_archive_leaves_room_for_the_short_ones():
    document = await read_document(zipped({"a": "START" + "x" * 10**5 + "END", "b": "the cause"}), 1000)
    assert document.cut and len(document.text) < 1100
    assert all(part in document.text for part in ("START", "END", "the cause"))


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: gzip.compress(bytes(2**20)) * 101, "expands to more than 100 MB"),
        (lambda: zipped({f"{number}.log": "x" for number in range(201)}), "more than 200 files"),
        (lambda: specification()[:-200], "damaged"),
    ],
    ids=["expansion", "files", "torn"],
)
async def test_an_archive_past_a_limit_or_damaged_says_why(make, reason):
    with pytest.raises(Problem, match=reason):
        await read_document(make(), 1000)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("ERROR: disk full on C:\r\n", "utf-16-le"),
        ("id;name;city\n1;Пётр;Москва\n2;Anna;Berlin\n", "cp1251"),
        ("Name;Größe\nMüller;12\n", "cp1252"),
        ("名前,価格\nりんご,100\n", "shift_jis"),
        ("x = '→'", "utf-8-sig"),
        ("a +AGE- b ~{ab~}", "utf-8"),
        ("\x1b[31mE\x1b[0m\n" * 9, "utf-8"),
        ("a\n" * 200_000 + "привет", "utf-8"),
    ],
    ids=range(8),
)
def test_text_is_decoded_as_it_was_written(text, encoding):
    assert decode(text.encode(encoding)) == text
