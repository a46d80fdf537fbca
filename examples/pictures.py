"""Draw the tutorial's picture into the current folder."""

import matplotlib.pyplot as plt
import numpy as np

from akalls import KernelAKALLS, oracles, plot


def eta(X):
    """A wavy boundary that is sharp on the left and noisy on the right."""
    return 0.5 + 0.5 * np.tanh((X[:, 1] - 0.5 * np.sin(3 * X[:, 0])) * np.exp(1.8 - 1.5 * X[:, 0]))


X = np.random.default_rng(0).uniform(-1.2, 1.2, (5000, 2))
model = KernelAKALLS(budget=200, random_state=0).fit(X, oracle=oracles.simulated(eta, X, random_state=0))
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.7), layout="constrained")
plot.questions(model, X, ax=plot.boundary(model, X, left)).set_title("200 questions and the boundary")
plot.regions(model, X, right).set_title("What is known about the 5,000 rows")
figure.savefig("questions.png", dpi=90)
print("Wrote questions.png.")
