"""The examples and the manual's code run, and say what they should."""

import io
import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parent.parent
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text("utf-8")
]
# A block of Python, and the output that the page shows below it, if any.
BLOCK = re.compile(r"```python\n(.*?)```(?:\s+```text\n(.*?)```)?", re.DOTALL)
NUMBER = re.compile(r"\d+(?:\.\d+)?")
PRINTED = {
    "compare.py": r"digits.*\n.*100\nKernelAKALLS +[0-4]\.",
    "custom_parts.py": r"oracle_quit after 25 questions",
    "label_whole_pool.py": r"Certified error: [0-3]\.\d%. True error: [0-2]\.",
    "pictures.py": r"questions.png",
    "quick_start.py": r"100 of 1797 rows(.|\n)*truly 9[5-9]",
    "spreadsheet.py": r"10 answered, 2 pending",
    "stream.py": r"200,000 rows, 400 labels, excess risk 0\.00",
    "terminal_campaign.py": r"2 answers are in messages.db",
}


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example(example, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("billing\nD\nquit\n"))
    runpy.run_path(str(example))
    assert re.search(PRINTED[example.name], capsys.readouterr().out)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_page(page, capsys):
    text, names, printed = page.read_text("utf-8"), {}, ""
    if "from skactiveml" in text:
        pytest.importorskip("skactiveml")
    for code, shown in BLOCK.findall(text):
        exec(code, names)
        printed += (output := capsys.readouterr().out)
        if shown:  # its figures may drift a little with the learner and the libraries
            assert NUMBER.sub("", output).split() == NUMBER.sub("", shown).split()
            assert numbers(output) == pytest.approx(numbers(shown), rel=0.06, abs=2.5)
    assert printed


def numbers(text):
    return [float(number) for number in NUMBER.findall(text)]
