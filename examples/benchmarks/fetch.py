"""Download the benchmarks' data from its public sources. A set that is already there is skipped.

The labels are their creators' work, and each set has its own licence. ag_news is for non-commercial use.
"""

import argparse
import csv
import io
import zipfile
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_openml

UCI = "https://archive.ics.uci.edu/static/public"
GITHUB = "https://raw.githubusercontent.com"
TREC = "https://cogcomp.seas.upenn.edu/Data/QA/QC"


def download(address):
    with urlopen(address, timeout=120) as response:
        return io.BytesIO(response.read())


def labelled(table, target, without=()):
    """The rows that have a target, which becomes the last column, `label`."""
    table = table.dropna(subset=target)
    return table.drop(columns=[target, *without]).assign(label=table[target])


def openml(name, version=1, without=()):
    data = fetch_openml(name, version=version, as_frame=True)
    return data.data.drop(columns=list(without), errors="ignore").assign(label=data.target)


def uci(number, target=None, without=()):
    table = pd.read_csv(download(f"{UCI}/{number}/data.csv"), low_memory=False)
    return labelled(table, target or table.columns[-1], without)


def github(path, **options):
    return pd.read_csv(download(f"{GITHUB}/{path}"), **options)


def skrub(name):
    from skrub import datasets

    return getattr(datasets, f"fetch_{name}")()


def chess():
    table = openml("kr-vs-kp")
    return pd.get_dummies(table.drop(columns="label").astype(str)).assign(label=table["label"])


def occupancy():
    """Three files were joined into one, so any header among the rows must go."""
    return uci(357, without=["id", "date"]).apply(pd.to_numeric, errors="coerce").dropna()


def employee_salaries():
    data = skrub("employee_salaries")
    return data.X.assign(label=pd.qcut(np.ravel(data.y), 3, ["low", "mid", "high"]))


def midwest_survey():
    """A postcode would give the region away."""
    data = skrub("midwest_survey")
    return data.X.loc[:, ~data.X.columns.str.contains("ZIP")].assign(label=np.ravel(data.y))


def open_payments():
    data = skrub("open_payments")
    return data.X.assign(label=np.ravel(data.y))


def texts(text, label):
    return pd.DataFrame({"text": text, "label": label}).drop_duplicates("text")


def ag_news():
    table = github(
        "mhjabreel/CharCnn_Keras/master/data/ag_news_csv/test.csv", names=["topic", "title", "body"]
    )
    topics = {1: "World", 2: "Sports", 3: "Business", 4: "Sci/Tech"}
    return texts(table["title"] + ". " + table["body"], table["topic"].map(topics))


def banking77():
    table = github("PolyAI-LDN/task-specific-datasets/master/banking_data/train.csv")
    return texts(table["text"], table["category"])


def sms_spam():
    with zipfile.ZipFile(download(f"{UCI}/228/sms+spam+collection.zip")) as archive:
        lines = io.BytesIO(archive.read("SMSSpamCollection"))
    return texts(**pd.read_csv(lines, sep="\t", names=["label", "text"], quoting=csv.QUOTE_NONE))


def trec6():
    """A line is "CLASS:subclass question"."""
    files = (download(f"{TREC}/{name}.label").read().decode("latin-1") for name in ("train_5500", "TREC_10"))
    lines = pd.Series("\n".join(files).split("\n"))
    return texts(**lines.str.extract(r"(?P<label>\w+):\S+ (?P<text>.*)").dropna())


def guessed(table, *columns):
    return table[list(columns)].set_axis(["text", "llm_label", "llm_confidence", "label"], axis=1).dropna()


def pac_labels(name, text):
    table = github(f"tijana-zrnic/pac-labels/HEAD/datasets/{name}.csv")
    return guessed(table, text, "Yhat (GPT4o)", "confidence", "Y")


def politeness():
    table = github("kristinagligoric/cdi-tutorial/HEAD/data/politeness_dataset.csv")
    table["label"] = table["Prediction_human"].map({0: "impolite", 1: "polite"})
    return guessed(table, "Text", "Prediction_gpt-4o", "Confidence_gpt-4o", "label")


def bird_strikes():
    table = github("vincentarelbundock/Rdatasets/master/csv/openintro/birds.csv", index_col=0)
    return labelled(table, "time_of_day")


def telco_churn():
    return labelled(github("IBM/telco-customer-churn-on-icp4d/master/data/Telco-Customer-Churn.csv"), "Churn")


# Name -> how many columns were measured on, beside the label, and how to get them. Numeric sets come first.
SOURCES = {
    "banana": (2, lambda: openml("banana")),
    "chess": (73, chess),
    "dry_bean": (16, lambda: uci(602)),
    "electricity": (6, lambda: openml("electricity", without=["date", "day"])),
    "htru2": (8, lambda: uci(372)),
    "letter": (16, lambda: openml("letter")),
    "magic": (10, lambda: openml("MagicTelescope", without=["ID"])),
    "mnist_5k": (784, lambda: openml("mnist_784").head(5000)),
    "occupancy": (5, occupancy),
    "pendigits": (16, lambda: openml("pendigits")),
    "phishing": (30, lambda: openml("PhishingWebsites")),
    "phoneme": (5, lambda: openml("phoneme")),
    "satimage": (36, lambda: openml("satimage")),
    "shuttle": (9, lambda: openml("shuttle")),
    "skin": (3, lambda: openml("skin-segmentation")),
    "spambase": (57, lambda: openml("spambase")),
    "sylva": (216, lambda: openml("sylva_agnostic")),
    "twonorm": (20, lambda: openml("twonorm")),
    "waveform": (21, lambda: uci(107)),
    "wilt": (5, lambda: openml("wilt", version=2)),
    "raw/adult": (13, lambda: openml("adult", version=2, without=["fnlwgt"])),
    "raw/bank_marketing": (15, lambda: uci(222, without=["duration"])),  # known only after the call
    "raw/bird_strikes": (16, bird_strikes),
    "raw/employee_salaries": (8, employee_salaries),
    "raw/facebook_live": (11, lambda: uci(488, "status_type").dropna(axis=1, how="all")),
    "raw/midwest_survey": (27, midwest_survey),
    "raw/open_payments": (5, open_payments),
    "raw/telco_churn": (20, telco_churn),
    "raw/videogame_genre": (10, lambda: labelled(skrub("videogame_sales").videogame_sales, "Genre")),
    "text/ag_news": (1, ag_news),
    "text/banking77": (1, banking77),
    "text/sms_spam": (1, sms_spam),
    "text/trec6": (1, trec6),
    "guessed/misinfo": (3, lambda: pac_labels("misinfo", "headline")),
    "guessed/politeness": (3, politeness),
    "guessed/stance": (3, lambda: pac_labels("stance", "text")),
}


def fetch(name, folder):
    """Write a numeric set as NAME.npz, with arrays X and y, and any other as NAME.csv.gz."""
    path = folder / (f"{name}.csv.gz" if "/" in name else f"{name}.npz")
    if path.exists():
        return "is there already"
    n_columns, read = SOURCES[name]
    X = (table := read()).drop(columns="label")
    if X.shape[1] != n_columns:
        raise ValueError(f"the source has {X.shape[1]} columns, where {n_columns} were measured on")
    content = io.BytesIO()
    if "/" in name:
        table.to_csv(content, index=False, compression="gzip")
    else:
        np.savez_compressed(
            content, X=X.to_numpy().astype(np.float32), y=table["label"].to_numpy().astype(str)
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    (unfinished := folder / "unfinished").write_bytes(content.getvalue())
    unfinished.replace(path)
    return f"has {len(table):,} rows"


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("data"))
    parser.add_argument("--only", nargs="+", choices=SOURCES, default=list(SOURCES), metavar="NAME")
    args, failed = parser.parse_args(arguments), []
    for name in args.only:
        try:
            print(name, fetch(name, args.folder), flush=True)
        except Exception as error:  # one source that has moved must not cost the others
            print(f"{name} failed: {error!r}", flush=True)
            failed.append(name)
    if failed:
        raise SystemExit(f"Not fetched: {', '.join(failed)}. The benchmarks run on the other sets.")


if __name__ == "__main__":
    main()
