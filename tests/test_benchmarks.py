"""The benchmarks' quick run, and the fetching of their data from small stand-ins for its sources."""

import runpy
import zipfile
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.utils import Bunch

SCRIPTS = Path(__file__).parent.parent / "examples" / "benchmarks"


@pytest.fixture(autouse=True)
def scripts(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(SCRIPTS)
    monkeypatch.chdir(tmp_path)


def test_the_quick_run(monkeypatch, capsys):
    pytest.importorskip("skactiveml")
    monkeypatch.setattr("sys.argv", ["quick.py", "--only", "wine", "--seeds", "1"])
    runpy.run_path(str(SCRIPTS / "quick.py"), run_name="__main__")
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()]
    errors_at_80 = {cells[0]: float(cells[4]) for cells in rows[6:]}
    assert len(errors_at_80) == 6
    assert max(errors_at_80.values()) < 10


@pytest.fixture
def fetch(monkeypatch, tmp_path):
    """The script, reading files under `sources` in place of the web."""
    module = import_module("fetch")
    for site in ("UCI", "GITHUB", "TREC"):
        monkeypatch.setattr(module, site, (tmp_path / "sources").as_uri())
    monkeypatch.setattr(module, "fetch_openml", None)
    return module


def source(name, content=b""):
    (path := Path("sources", name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def test_texts_are_fetched_without_copies(fetch):
    source("train_5500.label", b"DESC:manner How : why ?\nLOC:city Which sister\xf0city ?\n")
    source("TREC_10.label", b"DESC:manner How : why ?\nNUM:date When ?\n")
    source("mhjabreel/CharCnn_Keras/master/data/ag_news_csv/test.csv", b'"3","Up","Shares, too"\n')
    with zipfile.ZipFile(source("228/sms+spam+collection.zip"), "w") as archive:
        archive.writestr("SMSSpamCollection", 'ham\t"Open quote\nspam\tWin\n')
        archive.writestr("readme", "")
    fetch.main(["--only", "text/trec6", "text/ag_news", "text/sms_spam"])
    tables = import_module("tasks").files(Path("data/text"))
    assert {name: table.to_numpy().tolist() for name, table in tables.items()} == {
        "ag_news": [["Up. Shares, too", "Business"]],
        "sms_spam": [['"Open quote', "ham"], ["Win", "spam"]],
        "trec6": [["How : why ?", "DESC"], ["Which sister\xf0city ?", "LOC"], ["When ?", "NUM"]],
    }


def test_numbers_are_fetched_from_text_and_categories(fetch, monkeypatch):
    names = b"id,date,Temperature,Humidity,Light,CO2,HumidityRatio,Occupancy\n"
    source("357/data.csv", names + b"1,noon,1,2,3,4,5,1\n" + names + b"2,night,6,7,8,9,10,0\n")
    columns = pd.DataFrame({"a": pd.Categorical(["-1", "1"]), "b": [0.5, 2]})
    data = Bunch(data=columns, target=pd.Series(["y", "x"], dtype="category"))
    monkeypatch.setattr(fetch, "fetch_openml", lambda name, **options: data)
    fetch.main(["--only", "occupancy", "banana"])
    for name, rows in (("occupancy", np.arange(1, 11).reshape(2, 5)), ("banana", [[-1, 0.5], [1, 2]])):
        X, y = import_module("common").load(f"data/{name}.npz")
        assert (X.tolist(), y.tolist()) == (np.asarray(rows).tolist(), [1, 0])


def test_a_source_that_has_moved_or_changed_costs_no_other(fetch, capsys):
    source("372/data.csv", b"a,class\n1,0\n")
    source("PolyAI-LDN/task-specific-datasets/master/banking_data/train.csv", b"text,category\nHi,greeting\n")
    with pytest.raises(SystemExit, match=r"Not fetched: dry_bean, htru2\."):
        fetch.main(["--only", "dry_bean", "htru2", "text/banking77"])
    assert "1 columns, where 8" in capsys.readouterr().out
    assert [path.name for path in Path("data").rglob("*.*")] == ["banking77.csv.gz"]
    assert fetch.fetch("text/banking77", Path("data")) == "is there already"
