import numpy as np
import pytest
from helpers import Recorder, blobs
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.svm import SVC

from akalls.base import check_learner
from akalls.strategies import FromSkactiveml, Passive

pool = pytest.importorskip("skactiveml.pool")
classifier = pytest.importorskip("skactiveml.classifier")

X, Y = blobs(300, apart=4)
WORDS = np.array(["no", "yes"])[Y]
ANY_MODEL = [
    *(
        pool.RandomSampling,
        pool.CoreSet,
        pool.TypiClust,
        pool.ProbCover,
        pool.MaxHerding,
        pool.GreedySamplingX,
    ),
    *(
        pool.UncertaintySampling,
        pool.QueryByCommittee,
        pool.BatchBALD,
        pool.GreedyBALD,
        pool.DiscriminativeAL,
    ),
    *(pool.Clue, pool.DropQuery, pool.Badge, pool.ContrastiveAL, pool.Falcun),
]
SKACTIVEML = [
    *((strategy(), LogisticRegression()) for strategy in ANY_MODEL),
    (pool.EpistemicUncertaintySampling(), classifier.ParzenWindowClassifier()),
    (pool.ProbabilisticAL(), classifier.ParzenWindowClassifier()),
    (pool.MonteCarloEER(), classifier.ParzenWindowClassifier()),
    (pool.ValueOfInformationEER(), classifier.ParzenWindowClassifier()),
    (pool.FourDs(), classifier.MixtureModelClassifier(GaussianMixture(2, random_state=0))),
    (pool.QueryByCommittee(), RandomForestClassifier(5)),
    (pool.Quire(classes=["no", "yes"]), LogisticRegression()),
    (pool.CostEmbeddingAL(classes=["no", "yes"]), LogisticRegression()),
    (pool.SubSamplingWrapper(pool.UncertaintySampling(), max_candidates=0.5), LogisticRegression()),
]


@pytest.mark.filterwarnings("ignore:::skactiveml")
@pytest.mark.parametrize(("strategy", "estimator"), SKACTIVEML, ids=lambda value: type(value).__name__)
def test_each_strategy_of_scikit_activeml(strategy, estimator):
    model = FromSkactiveml(strategy, estimator, 15, batch_size=5, random_state=0)
    model.fit(X[:40], oracle=Recorder(WORDS))
    assert (model.n_labels_, model.score(X, WORDS) > 0.8) == (15, True)


def test_it_asks_what_scikit_activeml_would():
    strategy = pool.UncertaintySampling(method="entropy")
    asked = (
        FromSkactiveml(strategy, LogisticRegression(), 20, batch_size=10, random_state=0).fit(X, Y).queried_
    )
    y = np.where(np.isin(np.arange(300), asked[:10]), Y, np.nan)
    theirs = strategy.query(
        X, y, classifier.SklearnClassifier(LogisticRegression(), classes=[0, 1]), batch_size=10
    )
    assert asked[10:].tolist() == theirs.tolist()


@pytest.mark.parametrize("strategy", [pool.FourDs(), pool.GreedySamplingTarget(), Passive(SVC())])
def test_a_strategy_that_cannot_run_costs_no_label(strategy):
    oracle = Recorder(Y)
    with pytest.raises(TypeError):
        FromSkactiveml(strategy, LogisticRegression()).fit(X, oracle=oracle)
    assert not oracle.batches


def test_the_contract():
    assert check_learner(FromSkactiveml(pool.Badge(), LogisticRegression())) is None
