"""A digit classifier from 100 labels."""

from sklearn.datasets import load_digits

from akalls import KernelAKALLS, audit

X, y = load_digits(return_X_y=True)


def ask(ids):
    return y[ids]  # your expert, lab or costly model goes here


model = KernelAKALLS(budget=100, random_state=0).fit(X, oracle=ask)
print(f"Asked about {model.n_labels_} of {len(X)} rows, first {model.queried_[:5]}.")
report = audit(model, X, ask, budget=150, known=model.answers_)
print(f"Accuracy is {report.low:.1%} to {report.high:.1%} by the audit, and truly {model.score(X, y):.1%}.")
