"""Files as people save them are read as clean ones, and what is written comes back as it was."""

import csv
import gzip
import json
from datetime import date, datetime

import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from akalls.app._files.reading import read_table
from akalls.app._files.writing import write_table

NAMES = ["ticket", "postcode", "amount", "text"]
ROWS = [
    ("1234567890123456789", "01011", 12.5, "Café, closed"),
    ("1234567890123456790", "35110", 1200.0, 'A 5" nail;\nand more'),
    ("1234567890123456791", "00971", None, "late"),
]
CLEAN = (
    "ticket,postcode,amount,text\n"
    '1234567890123456789,01011,12.5,"Café, closed"\n'
    '1234567890123456790,35110,1200,"A 5"" nail;\nand more"\n'
    "1234567890123456791,00971,,late\n"
)
GERMAN = (
    "ticket;postcode;amount;text\r\n"
    "1234567890123456789;01011;12,5;Café, closed\r\n"
    '1234567890123456790;35110;1.200,00;"A 5"" nail;\nand more"\r\n'
    "1234567890123456791;00971;;late\r\n"
)
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "title": "Tickets, spring 2024\n\n" + CLEAN,
    "padded title": "Tickets;;;\r\n;;;\r\n" + GERMAN,
    "export details": "Exported:,2024-05-01\nBy,the help desk\n" + CLEAN,
    "separator line": "sep=;\r\n" + GERMAN,
    "empty rows": CLEAN.replace("text\n", "text\n\n,,,\n") + "\n , , ,\n",
    "spaces": CLEAN.replace("ticket,postcode,", " ticket , postcode,").replace(',"', ', "'),
    "empty column": GERMAN.replace("\r\n", ";\r\n"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "full-width number": CLEAN.replace("12.5", "１２．５").replace("1200", "1２00"),
    "total": CLEAN + "Total,,1212.5,\n",
}


def saved(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def assert_clean(table):
    assert (table.cells.columns, table.typed().rows()) == (NAMES, ROWS)


@pytest.mark.parametrize("form", SAVED)
def test_csv_as_people_save_it(tmp_path, form):
    assert_clean(read_table(saved(tmp_path / "t.csv", SAVED[form])))


def test_every_kind_of_file_gives_the_same_table(tmp_path):
    lines = "\n\n".join(json.dumps(dict(zip(NAMES, (int(row[0]), *row[1:]), strict=True))) for row in ROWS)
    pl.DataFrame([*ROWS, (None,) * 4], NAMES, orient="row").write_parquet(tmp_path / "t[1].parquet")
    padded = [["Tickets"], [], [None, *NAMES], [None, *ROWS[0]], [], *([None, *row] for row in ROWS[1:])]
    for path in (
        saved(tmp_path / "t.jsonl", lines),
        saved(tmp_path / "t.CSV.gz", gzip.compress(CLEAN.encode())),
        workbook(tmp_path / "t.xlsx", Notes=[["Read me"]], Tickets=padded),
        tmp_path / "t[1].parquet",
    ):
        assert_clean(read_table(path))
    assert_clean(read_table(saved(tmp_path / "t.txt", GERMAN.encode("cp1252")), encoding="cp1252"))


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("text\nlate, again\nfine\n", ["text"], [("late, again",), ("fine",)]),
        ("All our messages\n\ntext\nlate\n", ["text"], [("late",)]),
        ('id\ttext\n1\t"Late" again\n2\t"sad\n', ["id", "text"], [(1, '"Late" again'), (2, '"sad')]),
        (",text\n0,late\n1,fine\n", ["Unnamed: 0", "text"], [(0, "late"), (1, "fine")]),
        ("a,,c\nx,y,z\nu,v,w\n", ["a", "Unnamed: 1", "c"], [("x", "y", "z"), ("u", "v", "w")]),
        ("a,b,\nx,y,z\nu,v,w\n", ["a", "b", "Unnamed: 2"], [("x", "y", "z"), ("u", "v", "w")]),
        ("note,Note\na,b\n", ["note", "Note (2)"], [("a", "b")]),
        (
            "text,label\nlate\nfine,ok\nsad\n",
            ["text", "label"],
            [("late", None), ("fine", "ok"), ("sad", None)],
        ),
        ("^a$,*\nx,1\n", ["(^a$)", "(*)"], [("x", 1)]),
    ],
)
def test_odd_layouts(tmp_path, content, names, rows):
    table = read_table(saved(tmp_path / "t.csv", content))
    assert (table.cells.columns, table.typed().rows()) == (names, rows)
    write_table(table.cells, tmp_path / "again.csv")
    assert read_table(tmp_path / "again.csv").typed().rows() == rows


def test_half_an_emoji_does_not_stop_the_reading(tmp_path):
    path = saved(tmp_path / "t.jsonl", json.dumps({"text": "late 😀 \ud83d"}))
    assert read_table(path).cells.rows() == [("late 😀 ?",)]


def test_the_header_and_the_worksheet_can_be_named(tmp_path):
    path = workbook(
        tmp_path / "t.xlsx", Big=[["a", "b"]] * 9, Small=[["x", "y"], ["id", "text"], [1, "late"]]
    )
    assert read_table(path, worksheet="small", header=2).cells.to_dicts() == [{"id": 1, "text": "late"}]
    assert read_table(path, expected=["ID"]).cells.to_dicts() == [{"id": 1, "text": "late"}]
    with pytest.raises(ValueError, match="no worksheet 'Other', only 'Big', 'Small'"):
        read_table(path, worksheet="Other")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", GERMAN.encode("cp1252"), "not UTF-8 text.*--encoding cp1252"),
        ("t.csv", "a,b\n1,2\n".encode("utf-16-le"), "UTF-16"),
        ("t.csv", 'a,b\n1,"open\n2,x\n', "line 2: .*quotation mark"),
        ("t.csv", "a,b\n1,x\n2,y\n3,late, again\n", "line 4 has 3 cells"),
        ("t.csv", "a,b\n", "no rows"),
        ("t.csv", "\n", "is empty"),
        ("t.csv.gz", CLEAN, "cannot be unpacked"),
        ("t.jsonl", '{"a": 1}\n{"a": }\n', "line 2: Expecting value"),
        ("t.jsonl", '[{"a": 1}]', "line 1: it is no object"),
        ("t.xlsx", CLEAN, "cannot be read as a workbook"),
        ("t.parquet", CLEAN, "cannot be read as Parquet"),
        ("t.docx", CLEAN, "must end in .csv"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, name, content, cause):
    with pytest.raises(ValueError, match=cause):
        read_table(saved(tmp_path / name, content))


FORMULAS = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", "\t=1+1", "{=A1}", "http://localhost/", "007"]
FORMULAS += ["<r>&</r>"]  # XlsxWriter before 3.3.5 wrote such a text as XML


def test_text_stays_text_in_a_workbook(tmp_path):
    frame = pl.DataFrame({"=name": FORMULAS, "long": 2**62, "label": pl.Series([None] * 9, dtype=pl.String)})
    write_table(frame, tmp_path / "t.xlsx", choices=["=a", "b, c", "?"])
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    cells = [(cell.value, cell.data_type, cell.hyperlink) for cell in book.active["A"]]
    assert cells == [(text, "s", None) for text in ["=name", *FORMULAS]]
    assert book.active["B2"].value == str(2**62)
    (rule,) = book.active.data_validations.dataValidation
    assert (rule.type, str(rule.sqref), rule.formula1) == ("list", "C2:C10", "Classes!$A$1:$A$3")
    assert [(c.value, c.data_type) for c in book["Classes"]["A"]] == [("=a", "s"), ("b, c", "s"), ("?", "s")]


def test_text_stays_text_in_csv(tmp_path):
    texts = [*FORMULAS[:5], "＝1+1"]
    write_table(pl.DataFrame({"=name": texts, "number": "-1.5"}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [["'=name", "number"], *(["'" + t, "-1.5"] for t in texts)]


@settings(max_examples=8)
@given(st.lists(st.text("a1é'\"=+-@,;\t\n ", min_size=1).filter(lambda t: t == t.strip()), min_size=1))
@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"])
def test_what_is_written_is_read_back(tmp_path_factory, suffix, texts):
    frame = pl.DataFrame({"id": [f"r{at}" for at in range(len(texts))], "text": texts})
    path = tmp_path_factory.getbasetemp() / f"round{suffix}"
    write_table(frame, path)
    assert read_table(path).cells.equals(frame)


@pytest.mark.parametrize(("separator", "text"), [(";", "a;b\n0,5;x\n"), ("\t", "a,b\n0.5,x\n")])
def test_csv_is_written_for_the_spreadsheet_that_saved_the_data(tmp_path, separator, text):
    write_table(pl.DataFrame({"a": [0.5], "b": ["x"]}), tmp_path / "t.csv", separator=separator)
    assert (tmp_path / "t.csv").read_text() == text


def test_a_workbook_keeps_the_types_of_its_cells(tmp_path):
    rows = [(1, 0.5, True, date(2024, 5, 1), datetime(2024, 5, 1, 9, 30)), (2, None, False, None, None)]
    write_table(pl.DataFrame(rows, list("abcde"), orient="row"), tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").cells.rows() == rows


def test_a_text_that_excel_would_cut_is_refused_and_the_old_file_stays(tmp_path):
    path = saved(tmp_path / "t.xlsx", "old")
    with pytest.raises(ValueError, match="'text' has a text of over 32,767"):
        write_table(pl.DataFrame({"text": ["a" * 40_000]}), path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
