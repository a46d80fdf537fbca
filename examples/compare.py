"""Each learner's error beside random labelling with the same number of labels."""

from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from akalls import AKALLS, AdaptiveMargin, KernelAKALLS, RobustMargin
from akalls.experiments import compare
from akalls.problems import Example52
from akalls.strategies import Passive

cancer, wine = load_breast_cancer(), load_wine()
JOBS = [  # title, data, budget, classes, and the k of k-NN
    ("digits", load_digits(return_X_y=True), 100, 10, 1),
    ("wine", (scale(wine.data), wine.target), 30, 3, 3),
    ("breast cancer", (scale(cancer.data), cancer.target), 60, 2, 5),
    ("Example 5.2 (excess risk)", Example52(), 400, 2, 35),
]

for title, data, budget, n_classes, k in JOBS:
    learners = {
        "KernelAKALLS": KernelAKALLS(),
        "AKALLS": AKALLS(),
        "random labels, k-NN": Passive(KNeighborsClassifier(k)),
        "RobustMargin": RobustMargin(),
        "AdaptiveMargin": AdaptiveMargin(),
        "random labels, logistic": Passive(LogisticRegression(max_iter=1000)),
    }
    if n_classes > 2:
        del learners["AdaptiveMargin"]
    print(f"\n{title}, mean of 3 seeds\n{compare(learners, data, [budget], seeds=3)}")
print("\nExample 5.2 has two boundaries, so no linear learner can fit it.")
