"""How soon the labelling page shows its first question, and the next one after each key.

    python examples/benchmarks/page.py                   # 100,000 rows, 2,000 labels, three people
    python examples/benchmarks/page.py --first CSV       # from starting the command to a first question

It runs `akalls label` and a Chromium for each person. The page's times are by the clock, so use an idle
machine. Those of a start are processor time.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from selenium.webdriver.support.wait import WebDriverWait

from akalls.app import Project

sys.path.insert(0, str(Path(__file__).parents[2] / "tests" / "app"))
from chromium import start_chromium

CLASSES = ["billing", "delivery", "account", "other"]

# Presses the right key after each pause, and times it until the frame with the next row has been drawn.
PERSON = """
const [truth, count, pause] = arguments;
const shown = () => document.querySelector("#row footer")?.textContent;
const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
const replaced = (old) => new Promise((done) => {
  const watch = new MutationObserver(() => shown() && shown() !== old && done(watch.disconnect()));
  watch.observe(document.querySelector("#row"), { childList: true });
});
(async () => {
  const times = [];
  while (times.length < count) {
    await sleep(pause * (0.5 + Math.random()));
    const [old, began] = [shown(), performance.now()];
    const key = String(1 + Number(truth[Number(old.split(" ")[1])]));
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    await replaced(old);
    await painted();
    times.push(performance.now() - began);
  }
  window.times = times;
})();
"""


def make_tickets(n_rows, rng):
    """A text of 20 words, of which a fifth depend on the class, a category and two numbers."""
    truth = rng.integers(len(CLASSES), size=n_rows)
    vocabulary = np.array(["".join(word) for word in rng.choice(list("aeioubdgklmnprst"), (5000, 6))])
    words = rng.zipf(1.3, (n_rows, 20)) % 4000
    words = np.where(rng.random(words.shape) < 0.2, 4000 + 250 * truth[:, None] + words % 250, words)
    columns = {
        "ticket": np.arange(n_rows),
        "text": [" ".join(row) for row in vocabulary[words].tolist()],
        "channel": rng.choice(["mail", "phone", "chat"], n_rows),
        "amount": rng.lognormal(3 + 0.2 * truth).round(2),
        "age": rng.integers(18, 90, n_rows),
    }
    return pl.DataFrame(columns), truth


@contextmanager
def served(data, *options):
    command = [sys.executable, "-m", "akalls.app", "label", data, "--no-browser", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()
            server.communicate()


def open_page(browser, url, name):
    """Returns once a question shows."""
    browser.execute_cdp_cmd(
        "Page.addScriptToEvaluateOnNewDocument", {"source": f"localStorage['akalls annotator'] = '{name}'"}
    )
    browser.get(url)
    WebDriverWait(browser, 600, 0.05).until(lambda _: browser.find_elements("css selector", "#row footer"))


def first_question(options, folder, seed):
    """The file's labels are dropped, or there would be nothing to ask."""
    data = folder / "rows.csv"
    pl.read_csv(options.first, infer_schema=False).drop("label", strict=False).write_csv(data)
    with start_chromium() as browser:
        began = time.perf_counter()
        with served(data, "--annotator", "a", "--seed", str(seed)) as url:
            printed = time.perf_counter() - began
            open_page(browser, url, "a")
            return {"Address, s": printed, "First question, s": time.perf_counter() - began}


def next_rows(options, folder, seed):
    rng = np.random.default_rng(seed)
    frame, truth = make_tickets(options.rows, rng)
    frame.write_csv(data := folder / "tickets.csv")
    campaign = Project(data, id="ticket", classes=CLASSES, budget=50_000, overlap=0.1).campaign
    for at, rows in enumerate(
        np.array_split(rng.permutation(options.rows)[: options.labels], options.people)
    ):
        campaign.tell({str(row): CLASSES[truth[row]] for row in rows}, annotator=f"person {at}")
    began = time.process_time()
    campaign = Project(data).campaign
    opened = time.process_time()
    campaign.release(campaign.ask(20))
    start = {"Opening, s": opened - began, "First choice of rows, s": time.process_time() - opened}

    with ExitStack() as stack:
        url = stack.enter_context(served(data, "--annotator", "person 0"))
        browsers = [stack.enter_context(start_chromium()) for _ in range(options.people)]
        for at, browser in enumerate(browsers):
            open_page(browser, url, f"person {at}")
        for browser in browsers:
            browser.execute_script(PERSON, "".join(map(str, truth)), options.answers, 1000 * options.pause)
        times = np.concatenate(
            [
                WebDriverWait(b, 3600, 2).until(lambda b: b.execute_script("return window.times"))
                for b in browsers
            ]
        )
    names = [f"Next row drawn, {which}, ms" for which in ("median", "95th percentile", "longest")]
    return start | dict(zip(names, np.percentile(times, [50, 95, 100]), strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first", type=Path, metavar="CSV")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--labels", type=int, default=2_000)
    parser.add_argument("--people", type=int, default=3)
    parser.add_argument("--answers", type=int, default=50, help="by each person")
    parser.add_argument("--pause", type=float, default=1.0, help="mean seconds before each key")
    parser.add_argument("--seeds", type=int, default=5)
    options, runs = parser.parse_args(), []
    for seed in range(options.seeds):
        with tempfile.TemporaryDirectory() as name:
            runs.append((first_question if options.first else next_rows)(options, Path(name), seed))
    for column in pl.DataFrame(runs):
        print(f"{column.name}: median {column.median():.1f}, from {column.min():.1f} to {column.max():.1f}")
