"""Send questions out in a spreadsheet, and take in whatever comes back."""

import pandas as pd
from sklearn.datasets import load_iris

from akalls import Campaign, KernelAKALLS

iris = load_iris(as_frame=True)
flowers, species = iris.data, iris.target_names[iris.target]
learner = KernelAKALLS(budget=40, classes=list(iris.target_names), random_state=0)
campaign = Campaign(learner, flowers, "flowers.db")

campaign.ask(12)
flowers.iloc[campaign.pending].assign(label="").to_csv("questions.csv", index_label="id")

# This stands in for the labeller, who types loosely, is unsure of one row and leaves two blank.
sheet = pd.read_csv("questions.csv")
sheet["label"] = [f"{name.title()} " for name in species[sheet["id"]][:-3]] + ["?", "", ""]
sheet.to_csv("answers.csv", index=False, sep=";")

sheet = pd.read_csv("answers.csv", sep=None, engine="python", keep_default_na=False)
campaign.tell(sheet["id"], sheet["label"], dont_know="?")
print(f"{len(campaign.labels)} answered, {len(campaign.pending)} pending.")
print(f"Accuracy: {campaign.model().score(flowers, species):.1%}")
