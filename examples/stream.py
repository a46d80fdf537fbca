"""Learn from a stream, asking only about rows near the boundary."""

from akalls import RobustMargin
from akalls.problems import HalfSpace

problem = HalfSpace(kappa=1.5, d=10)
model = RobustMargin(budget=400, random_state=0)
for number in range(1, 41):
    chunk, _ = problem.sample(5000, random_state=number)
    model.partial_fit(chunk, oracle=problem.oracle(chunk, random_state=number))
    if number in (1, 5, 40):
        print(
            f"{5000 * number:7,} rows, {model.n_labels_} labels, excess risk {problem.excess_risk(model):.4f}"
        )
