"""Label messages at the terminal. Quit or kill it at any time, and run it again to go on."""

from akalls import Campaign, KernelAKALLS, oracles

CLASSES = ["billing", "delivery"]
PROBLEMS = ["I was charged twice", "the invoice is wrong", "the parcel never came", "the courier was late"]
texts = [f"{opening}, {problem}" for opening in ("Hello", "Help", "Sorry", "Again") for problem in PROBLEMS]

learner = KernelAKALLS(budget=8, classes=CLASSES, random_state=0)
campaign = Campaign(learner, texts, "messages.db").run(oracles.terminal(texts, CLASSES))
print(f"\n{len(campaign.labels)} answers are in messages.db.")
if any(campaign.labels.values()):
    new = "My invoice was charged twice"
    print(f"{new!r} is about {campaign.model().predict([new])[0]}.")
