"""Ranking texts by their likeness to the positives found.

A learner aims at the boundary between the classes, and a search must also order the rows far below it,
where the last positives lie. For texts, a heavily regularised regression does that better, and faster.
"""

import numpy as np
import scipy.sparse as sp
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from akalls._tables.topics import Topics
from akalls._tables.words import TfIdf, count

_TITLE_WORDS, _N_TOPICS, _N_LANDMARKS = 15, 100, 300
# Vectors take about 20 bytes for each character, and a landmark as much as half a character.
_MOST_CHARACTERS = 30_000_000
_WHOLE, _WORDS, _TITLE, _TOPICS = np.sqrt([0.7, 0.2, 0.1, 0.5])  # what each adds to a cosine
_TOPIC_GAMMA = 1.3  # of the Gaussian kernel, for topics of length 1
_PENALTY = 5.0
_POSITIVES_WEIGHT = 3.0  # all of them together, against all the negatives
_LOG_ODDS_SLOPE, _LOG_ODDS_AT_ZERO = 6.0, -1.5  # roughly. The answers calibrate the rest


class Wording:
    """The pool's texts as vectors of their words, characters, first words and topics."""

    def __init__(self, texts: list[str], rng: np.random.Generator) -> None:
        counts, titles = count(texts), count([" ".join(text.split()[:_TITLE_WORDS]) for text in texts])
        weigh, nothing = TfIdf(counts), sp.csr_matrix(counts.words.shape, dtype=np.float32)
        words = counts._replace(pairs=nothing, characters=nothing)
        parts = [_WHOLE * weigh(counts), _WORDS * weigh(words), _TITLE * TfIdf(titles)(titles)]
        vectors = sp.hstack(parts, format="csr", dtype=np.float32)
        vectors = vectors[:, np.flatnonzero(np.bincount(np.r_[0, vectors.indices]))]
        topics = _TOPICS * _neighbourhoods(vectors, rng)
        self._vectors = sp.hstack([vectors, sp.csr_matrix(topics)], format="csr", dtype=np.float32)

    @staticmethod
    def suits(texts: list[str]) -> bool:
        """Whether there is any text, and its vectors fit in memory."""
        return any(texts) and sum(len(text) + _N_LANDMARKS / 2 for text in texts) <= _MOST_CHARACTERS

    def log_odds(self, answered: np.ndarray, hits: np.ndarray) -> np.ndarray:
        """Roughly, for every text, from answers of both kinds."""
        weights = np.where(hits, _POSITIVES_WEIGHT / hits.mean(), 1 / (1 - hits.mean())) / 2
        ridge = Ridge(_PENALTY, solver="lsqr", tol=1e-3).fit(self._vectors[answered], 2.0 * hits - 1, weights)
        return _LOG_ODDS_AT_ZERO + _LOG_ODDS_SLOPE * ridge.predict(self._vectors)


def _neighbourhoods(vectors: sp.csr_matrix, rng: np.random.Generator) -> np.ndarray:
    """Features whose products are a Gaussian kernel on topics, which relates texts that share few words."""
    topics = Topics(vectors, _N_TOPICS, rng)(vectors)
    broad = normalize(topics * topics.std(axis=0))  # narrow topics tell less about the last positives
    n_landmarks, seed = min(_N_LANDMARKS, len(broad)), int(rng.integers(2**31))
    return Nystroem(gamma=_TOPIC_GAMMA, n_components=n_landmarks, random_state=seed).fit_transform(broad)
