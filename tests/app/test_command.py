"""The command, as its user meets it."""

import re
import shlex
import sys
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from click.testing import CliRunner
from tickets import CLASSES, tickets, truth, wrong

from akalls import read_labels
from akalls.app import Project
from akalls.app.__main__ import main
from akalls.app._command import command
from akalls.app._files.reading import read_table
from akalls.app._files.writing import write_table

pytestmark = pytest.mark.usefixtures("data")
START = "--id ticket --classes billing,delivery"


def akalls(line, fails=None):
    result = CliRunner().invoke(command, shlex.split(line), catch_exceptions=False)
    assert bool(result.exit_code) == bool(fails), result.output
    assert re.search(fails or "", result.output, re.DOTALL), result.output
    return result.output


def read(name):
    return read_table(Path(name)).cells


def fill(name, answer=truth, column="ticket"):
    sheet = read(name)
    write_table(sheet.with_columns(label=pl.Series(map(answer, sheet[column]), dtype=pl.String)), Path(name))
    return sheet[column].to_list()


def labels():
    return read_labels("tickets.csv.akalls")


@pytest.mark.parametrize("kind", ["xlsx", "csv", "tsv", "parquet", "jsonl"])
def test_from_a_data_file_to_labelled_rows(kind):
    write_table(tickets(), data := Path(f"t.{kind}"))
    before = data.read_bytes()
    akalls(f"sheet {data} batch.{kind} --rows 12 {START}")
    asked = fill(f"batch.{kind}")
    assert "Read 12 answers" in akalls(f"import {data} batch.{kind}")
    assert re.search("60 rows, 12 labelled.*billing", akalls(f"status {data}"), re.DOTALL)
    akalls(f"export {data} done.{kind}")

    done = read(f"done.{kind}")
    assert done.columns == ["ticket", "amount", "text", "label", "confidence", "source"]
    assert done.select(tickets().columns).equals(tickets())
    assert done["label"].to_list() == list(map(truth, done["ticket"]))
    assert done["source"].to_list() == ["person" if t in asked else "model" for t in done["ticket"]]
    assert data.read_bytes() == before


def test_a_sheet_filled_in_excel():
    akalls(f"sheet tickets.csv batch.xlsx --rows 4 {START}")
    book = openpyxl.load_workbook("batch.xlsx")
    sheet = book.active
    assert [cell.value for cell in book["Classes"]["A"]] == [*CLASSES, "?"]
    ids = [sheet.cell(line, 1).value for line in range(2, 6)]
    for line, typed in enumerate([" Billing ", "?", None, "DELIVERY"], 2):
        sheet.cell(line, 2, typed)
    sheet.cell(2, 1, int(ids[0]))  # retyped, which loses its zeros
    sheet.insert_rows(1, 2)
    sheet["A1"] = "Monday's batch"
    book.save("batch.xlsx")
    assert "3 answers from batch.xlsx. Left blank: 1" in akalls("import tickets.csv batch.xlsx")
    assert labels() == {ids[0]: "billing", ids[1]: None, ids[3]: "delivery"}


def test_a_messy_file_gets_the_questions_of_a_clean_one():
    body = (
        tickets().with_columns(pl.col("amount").str.replace(".", ",", literal=True)).write_csv(separator=";")
    )
    Path("messy.csv").write_text("\ufeffTickets;;\n;;\n" + body.replace("\n", "\n\n"), "utf-8")
    asked = {}
    for name in ("tickets", "messy"):
        for _ in range(2):
            akalls(f"sheet {name}.csv {name}-batch.csv --rows 8 {START}")
            asked.setdefault(name, []).extend(fill(f"{name}-batch.csv"))
            akalls(f"import {name}.csv {name}-batch.csv")
    assert asked["messy"] == asked["tickets"]
    akalls("export messy.csv done.csv")
    assert re.match(r"ticket;.*\n0000;0,5;I was .*;billing;[01](,\d+)?;", Path("done.csv").read_text())


def test_a_workbook_with_dates_is_the_same_pool_as_its_csv():
    frame = tickets(9).with_columns(opened=pl.date(2024, 3, pl.int_range(11, 20)), items=pl.int_range(9))
    for name in ("t.xlsx", "t.csv"):
        write_table(frame, Path(name))
    akalls("sheet t.xlsx a.csv --rows 3")
    assert "3 pending" in akalls("status t.csv --campaign t.xlsx.akalls")


def test_long_ids_stay_whole_or_are_refused():
    long = [str(1234567890123456789 + at) for at in range(60)]
    tickets().with_columns(ticket=pl.Series(long)).write_csv("tickets.csv")
    akalls(f"sheet tickets.csv batch.xlsx --rows 3 {START}")
    asked = fill("batch.xlsx")
    for rounded in ("1.23457E+18", "1234567890123450000"):
        Path("rounded.csv").write_text(f"ticket,label\n{rounded},billing\n")
        akalls("import tickets.csv rounded.csv", fails="line 2: .*rounded")
    akalls("import tickets.csv batch.xlsx")
    assert labels() == {name: truth(name) for name in asked}

    book = openpyxl.Workbook()
    for row in [["ticket", "text"], [1234567890123456789, "late"]]:
        book.active.append(row)
    book.save("numbers.xlsx")
    akalls(f"sheet numbers.xlsx b.xlsx {START}", fails="row 2 has been rounded")


def test_ids_that_look_like_decimals_stay_apart(data):
    data.write_text("ticket,text\n1.1,late\n1.10,charged\n")
    akalls(f"sheet tickets.csv batch.xlsx {START}")
    fill("batch.xlsx", {"1.1": "delivery", "1.10": "billing"}.get)
    akalls("import tickets.csv batch.xlsx")
    assert labels() == {"1.1": "delivery", "1.10": "billing"}


def test_options_are_remembered_and_rows_may_change():
    akalls(f"sheet tickets.csv a.csv --rows 6 --budget 9 {START} --ignore amount --holdout 0.25 --balanced")
    first = fill("a.csv")
    tickets(80).reverse().write_csv("tickets.csv")
    akalls("import tickets.csv a.csv")
    assert "Wrote 3 questions" in akalls("sheet tickets.csv b.csv")
    akalls("sheet tickets.csv c.csv", fails="budget of 9 is spent")
    akalls("sheet tickets.csv c.csv --budget 10")
    campaign = Project("tickets.csv").campaign
    assert (campaign.labels, campaign.holdout) == ({name: truth(name) for name in first}, 0.25)
    model = campaign.model()
    assert (model.columns_["amount"].kind, model.class_weight) == ("ignore", "balanced")


def test_without_an_id_rows_are_positions():
    akalls("sheet tickets.csv a.csv --rows 5 --classes billing,delivery")
    asked = fill("a.csv", column="id")
    akalls("import tickets.csv a.csv")
    assert labels() == {int(row): truth(row) for row in asked}
    tickets().reverse().write_csv("tickets.csv")
    akalls("status tickets.csv", fails="labels belong to positions.*go on with the export")


def test_ids_cannot_take_over_from_positions_but_through_an_export():
    tickets().with_columns(ticket=pl.int_range(1, 61)).write_csv("tickets.csv")
    akalls("sheet tickets.csv a.csv --rows 5 --classes billing,delivery")
    answers = {name: truth(name) for name in fill("a.csv")}
    akalls("import tickets.csv a.csv")
    akalls("sheet tickets.csv b.csv --id ticket --trust-ids", fails="begun without --id")
    for _ in range(2):
        akalls("export tickets.csv done.csv")
    assert Project("done.csv", id="ticket").campaign.labels == answers
    akalls("export tickets.csv done.csv", fails="data file of another campaign")


def test_an_answer_is_taken_although_its_row_has_left_the_data():
    akalls(f"sheet tickets.csv a.csv --rows 4 {START}")
    asked = fill("a.csv")
    tickets().filter(pl.col("ticket") != asked[0]).write_csv("tickets.csv")
    akalls("import tickets.csv a.csv")
    assert labels() == {name: truth(name) for name in asked}


def test_a_column_called_source_loses_no_answer():
    tickets().with_columns(confidence=0.5, source=pl.lit("model")).write_csv("tickets.csv")
    akalls(f"sheet tickets.csv a.csv --rows 4 {START}")
    asked = fill("a.csv")
    akalls("import tickets.csv a.csv")
    assert labels() == {name: truth(name) for name in asked}


def test_what_may_be_a_slip_is_pointed_out():
    days = pl.int_range(45_000, 45_060)
    tickets().with_columns(due_date=days, updates=days, id=days / 1).write_csv("tickets.csv")
    said = akalls("sheet tickets.csv a.csv --rows 4 --holdout 0")
    assert re.findall(r"'(\w+)' seems to hold dates as serial numbers", said) == ["due_date"]
    asked = fill("a.csv", lambda _: "biling", column="id")
    assert "New classes: 'biling'" in akalls("import tickets.csv a.csv")
    assert list(labels()) == [name.removesuffix(".0") for name in asked]
    assert re.search(r"due_date +number", akalls("status tickets.csv"))


def test_a_sheet_of_other_data_is_refused():
    tickets().reverse().write_csv("other.csv")
    akalls("sheet tickets.csv a.csv --rows 8 --classes billing,delivery")
    akalls("sheet other.csv b.csv --rows 8 --classes billing,delivery")
    fill("b.csv")
    akalls("import tickets.csv b.csv", fails="made from other data")
    assert labels() == {}


def test_earlier_labels_and_guesses_are_no_features_and_are_not_shown():
    earlier = pl.Series(["Billing", "delivery ", "NA", None] + [None] * 56)
    guesses = pl.Series(map(truth, range(60)))
    tickets().with_columns(Label=earlier, llm=guesses, sure=pl.lit("90%")).write_csv("tickets.csv")
    said = akalls(f"sheet tickets.csv a.csv --rows 4 {START} --guesses llm --guess-confidence sure")
    assert "'Label' is taken for earlier labels" in said
    assert read("a.csv").columns == ["ticket", "label", "amount", "text"]
    campaign = Project("tickets.csv").campaign
    assert (campaign.labels, campaign.remaining) == ({"0000": "billing", "0001": "delivery"}, 996)
    assert campaign.X.columns == ["amount", "text"]

    # A person's correction outlasts the column, and an edit of the column is taken up.
    campaign.correct({"0000": "delivery"}, annotator="ann")
    tickets().with_columns(Label=earlier.scatter(1, "billing"), llm=guesses, sure=0.9).write_csv(
        "tickets.csv"
    )
    akalls("export tickets.csv done.csv")
    assert labels() == {"0000": "delivery", "0001": "billing"}
    assert read("done.csv").columns == [*tickets().columns, "llm", "sure", "label", "confidence", "source"]
    tickets().with_columns(Label=earlier.scatter(5, "x"), llm=guesses, sure=0.9).write_csv("tickets.csv")
    akalls("status tickets.csv", fails="tickets.csv, column 'Label': .*'0005'")


def test_the_models_labels_in_an_export_never_become_answers():
    akalls(f"sheet tickets.csv a.csv --rows 6 {START}")
    answers = {name: truth(name) for name in fill("a.csv")}
    akalls("import tickets.csv a.csv")
    akalls("export tickets.csv done.csv")
    akalls("import tickets.csv done.csv")
    again = Project("done.csv", id="ticket").campaign
    assert (labels(), again.labels, again.X.columns) == (answers, answers, ["amount", "text"])


def test_only_what_was_edited_comes_back_from_an_export():
    akalls(f"sheet tickets.csv a.csv --rows 6 --annotator ann {START}")
    first = fill("a.csv")[0]
    akalls("import tickets.csv a.csv")
    akalls("export tickets.csv done.csv")
    akalls("classes tickets.csv --rename billing money")
    for _ in range(2):  # with the old name, then the new
        assert "Passed over 54 labels" in akalls("import tickets.csv done.csv")
        akalls("export tickets.csv done.csv")
    assert Project("tickets.csv").campaign.progress().by_annotator == {"ann": 6}

    other = wrong(first).replace("billing", "money")
    edit = pl.when(ticket=first).then(pl.lit(other)).otherwise("label")
    write_table(read("done.csv").with_columns(label=edit), Path("done.csv"))
    akalls("export tickets.csv done.csv", fails="have not been imported")
    akalls("import tickets.csv done.csv --correct")
    assert labels()[first] == other


def exported_after_six(name="done.csv", start=START):
    """The positions of the rows that the model labelled."""
    akalls(f"sheet tickets.csv a.csv --rows 6 {start}")
    fill("a.csv")
    akalls("import tickets.csv a.csv")
    akalls(f"export tickets.csv {name}")
    return (read(name)["source"] == "model").arg_true().to_list()


def relabel(name, rows, label):
    done = read(name)
    write_table(done.with_columns(done["label"].scatter(rows, label)), Path(name))


@pytest.mark.parametrize("start", [START, "--classes billing,delivery"])
@pytest.mark.parametrize("kind", ["xlsx", "csv", "parquet", "jsonl"])
def test_a_models_label_that_a_person_changed_is_an_answer(kind, start):
    row, same, *_ = exported_after_six(name := f"done.{kind}", start)
    before = labels()
    relabel(name, row, wrong(row))
    relabel(name, same, f" {truth(same).upper()}")
    akalls(f"export tickets.csv {name}", fails="have not been imported")
    assert "Passed over 53 labels" in akalls(f"import tickets.csv {name}")
    assert labels() == before | {f"{row:04}" if start == START else row: wrong(row)}
    akalls(f"export tickets.csv {name}")


def test_a_changed_label_is_found_in_a_sorted_part_of_an_older_export():
    row = exported_after_six()[0]
    relabel("done.csv", row, wrong(row))
    part = read("done.csv").head(30).reverse().with_columns(pl.col("ticket").cast(int))
    write_table(part, Path("mine.csv"), separator=";")
    akalls("sheet tickets.csv b.csv --rows 20")
    fill("b.csv", lambda name: None if int(name) == row else wrong(name))  # so the model turns round
    akalls("import tickets.csv b.csv")
    akalls("export tickets.csv later.csv")
    before = labels()
    akalls("import tickets.csv mine.csv")
    assert labels() == before | {f"{row:04}": wrong(row)}


def test_replacing_a_class_throughout_an_export_makes_no_answers():
    billed = [row for row in exported_after_six() if truth(row) == "billing"]
    before = labels()
    relabel("done.csv", billed, "delivery")
    akalls("import tickets.csv done.csv", fails="Most of the model's labels 'billing'")
    assert labels() == before


def test_an_export_that_is_not_remembered_is_not_overwritten():
    row = exported_after_six()[0]
    before = labels()
    write_table(read("done.csv").with_columns(confidence=0.123), Path("done.csv"))
    relabel("done.csv", row, wrong(row))
    assert "Passed over 54 labels" in akalls("import tickets.csv done.csv")
    assert labels() == before
    akalls("export tickets.csv done.csv", fails="none of this campaign's latest exports")


def test_a_team_by_sheets():
    akalls(f"sheet tickets.csv ann.csv --rows 4 --annotator ann --overlap 1 {START}")
    fill("ann.csv")
    akalls("import tickets.csv ann.csv")
    akalls("sheet tickets.csv bob.csv --rows 4 --annotator bob")
    akalls("sheet tickets.csv copy.csv --annotator bob --again")
    assert read("copy.csv").equals(read("bob.csv"))
    fill("bob.csv", wrong)
    assert "Ties: 4" in akalls("import tickets.csv bob.csv --correct")  # a second opinion overrules nobody
    assert re.search(r"ann +4.*bob +4.*agree 0%", akalls("status tickets.csv"), re.DOTALL)
    fill("bob.csv")
    akalls("import tickets.csv bob.csv", fails="contradicts.*--correct")
    assert "Ties: 0" in akalls("import tickets.csv bob.csv --correct")


def test_no_file_with_answers_or_data_is_overwritten():
    akalls(f"sheet tickets.csv a.xlsx --rows 3 {START}")
    fill("a.xlsx")
    Path("link.csv").symlink_to("tickets.csv")
    Path("other.csv").write_text("ticket,note\n0001,keep this\n")
    for verb in ("sheet", "export"):
        akalls(f"{verb} tickets.csv other.csv", fails="is no sheet or export")
        akalls(f"{verb} tickets.csv a.xlsx", fails="have not been imported")
        akalls(f"{verb} tickets.csv link.csv", fails="is the data file")
        akalls(f"{verb} tickets.csv nowhere/b.csv", fails="no folder")
        akalls(f"{verb} tickets.csv b.docx", fails="must end in .xlsx")
    assert "Pending: 0" in akalls("import tickets.csv a.xlsx")
    akalls("sheet tickets.csv a.xlsx --rows 3")


def test_classes_can_be_changed():
    akalls(f"sheet tickets.csv a.csv --rows 6 {START}")
    asked = fill("a.csv")
    akalls("import tickets.csv a.csv")
    akalls("""classes tickets.csv --add '"late, lost",=other' --rename billing money""")
    assert set(akalls("classes tickets.csv").splitlines()) == {"money", "delivery", "late, lost", "=other"}
    assert labels() == {name: truth(name).replace("billing", "money") for name in asked}
    assert "refund" in akalls("classes tickets.csv --split money refund,invoice")


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("ticket,text\n1,a\n2,b\n", "--id tiket", "no column 'tiket'. Its columns are 'ticket', 'text'"),
        ("ticket,text\n1,a\n\n1,b\n", START, "line 2 and line 4 both have the id '1'"),
        ("ticket,text\n1,a\n,b\n", START, "line 3 has no id"),
        ("ticket,text,label\n1,a,biling\n2,b,\n", START, "line 2: .*Did you mean 'billing'"),
        ("ticket,text,g,c\n1,a,x,high\n2,b,x,1\n", "--guesses g --guess-confidence c", "'high' is no number"),
        ("ticket,text\n1,a\n2,b\n", "--kind text", "COLUMN=KIND"),
        ("ticket,text\n1,a\n2,b\n", "--kind text=prose", "--kind gives 'prose'"),
        ("ticket,\x1b[2Jtext\n1,a\n2,b\n", "--ignore x", r"\\x1b\[2Jtext"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_nothing_behind(data, content, options, cause):
    data.write_text(content)
    akalls(f"sheet tickets.csv a.csv {options}", fails=cause)
    assert list(data.parent.iterdir()) == [data]


def test_only_label_and_sheet_start_a_campaign():
    akalls("status tickets.csv", fails="no campaign tickets.csv.akalls")


def test_vectors_are_read_as_numbers_and_bytes_are_passed_over():
    vectors = [[0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]
    pl.DataFrame({"id": [7, 8, 9], "vector": vectors, "blob": [b"\xff"] * 3}).write_parquet("v.parquet")
    project = Project("v.parquet")
    assert project.export("v.jsonl") == {"none": 3}
    campaign = project.campaign
    assert (campaign.ids.tolist(), campaign.X.rows()) == (["7", "8", "9"], [(0, 1), (1, 0), (1, 1)])


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "flask", None)
    with pytest.raises(SystemExit, match=r'need flask.*pip install ".\[app\]"'):
        main()


def test_the_library_does_not_import_the_app():
    package = Path(sys.modules["akalls"].__file__).parent
    others = [path for path in package.rglob("*.py") if package / "app" not in path.parents]
    assert not [path for path in others if re.search(r"(from|import) akalls\.app", path.read_text("utf-8"))]
