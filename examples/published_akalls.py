"""The paper's Example 5.2, with the paper's constants."""

from akalls import AKALLS
from akalls.problems import Example52

problem = Example52(alpha=1)
X, _ = problem.sample(100_000, random_state=0)
model = AKALLS.published(budget=20_000, epsilon=0.05, delta=0.05, L=1.0, C=1.0, random_state=0)
model.fit(X, oracle=problem.oracle(X, random_state=0))

for entry in model.trace_:
    print(f"round {entry.round}: x = {X[entry.row, 0]:5.2f}, {entry.votes:4} votes, {entry.outcome}")
print(f"{len(model.active_set_)} points accepted. Excess risk: {problem.excess_risk(model):.4f}")
