"""Texts in any script as TF-IDF vectors of their words and characters."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils import murmurhash3_32

# Hashing needs no vocabulary, so a word that the sample lacks still counts once labelled rows have it.
WIDTH = 2**17
_LONGEST_TEXT = 20_000  # characters; what follows adds time and hardly any evidence
_OPENING_WORDS = 3
# What the sample has once or never is unlikely to be met again, and must not use up a row's length.
_ONE_OFF_WEIGHT = 0.25

# Chinese and Japanese put no spaces between words, so each character is a token, and pairs stand for words.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff\U00020000-\U0002ffff"
_PUNCTUATION = (
    r"!-/:-@\[-`{-\u00a9\u00ab\u00bb\u00bf\u060c\u061f\u0964\u2010-\u2bff\u3000-\u303f\U0001f000-\U0001faff"
)
# Unlike \w, this keeps the vowel signs of Indic scripts and Thai within their words.
_TOKEN = re.compile(rf"[^\s{_UNSPACED}{_PUNCTUATION}]+|\S")
_DIGITS = str.maketrans("123456789", "0" * 9)  # as characters, numbers differ only in their shape
_CHARACTERS = HashingVectorizer(
    analyzer="char_wb",
    ngram_range=(3, 5),
    n_features=WIDTH,
    alternate_sign=False,
    norm=None,
    dtype=np.float32,
)


class Counts(NamedTuple):
    words: sp.csr_matrix
    pairs: sp.csr_matrix  # of neighbouring words, and of the start with the first word
    characters: sp.csr_matrix  # runs of three to five within a word
    openings: sp.csr_matrix  # the first few words, which tell a question's or a command's kind

    def of(self, rows: np.ndarray) -> "Counts":
        return Counts(*(counts[rows] for counts in self))


def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(unicodedata.normalize("NFKC", text[:_LONGEST_TEXT]).casefold())


def count(texts: Sequence[str]) -> Counts:
    """Each distinct token is analysed once, which is several times faster than analysing each text."""
    tokens = list(map(tokens_of, texts))
    numbered: dict[str, int] = {}
    ids = np.array([numbered.setdefault(token, len(numbered)) for token in chain(*tokens)], dtype=np.intp)
    lengths = np.array(list(map(len, tokens)), dtype=np.intp)
    rows = np.repeat(np.arange(len(texts)), lengths)
    position = np.arange(len(ids)) - np.repeat(lengths.cumsum() - lengths, lengths)
    distinct = [token.encode(errors="replace").decode() for token in numbered]
    hashes = np.array([murmurhash3_32(token, positive=True) for token in distinct], dtype=np.int64)[ids]
    pairs = hashes + 1_000_003 * np.where(position > 0, np.roll(hashes, 1), 1)

    def tally(
        columns: np.ndarray, width: int = WIDTH, kept: np.ndarray | slice = slice(None)
    ) -> sp.csr_matrix:
        ones = np.ones(len(rows[kept]), np.float32)
        return sp.csr_matrix((ones, (rows[kept], columns[kept] % width)), shape=(len(texts), width))

    by_token = _CHARACTERS.transform([token.translate(_DIGITS) for token in distinct] or [""])
    characters = tally(ids, by_token.shape[0]) @ by_token
    return Counts(tally(hashes), tally(pairs), characters, tally(hashes, kept=position < _OPENING_WORDS))


class TfIdf:
    """Sublinear term frequency times inverse document frequency, from the counts of a sample."""

    def __init__(self, sample: Counts) -> None:
        self.frequencies = [
            np.bincount(counts.indices, minlength=WIDTH).astype(np.int32) for counts in sample[:3]
        ]
        self._n_texts = sample.words.shape[0]

    def __call__(self, counts: Counts) -> sp.csr_matrix:
        """Rows of length 1, with half their weight on words and pairs and half on characters."""
        words, pairs, characters = map(self._weighted, counts[:3], self.frequencies)
        halves = (
            normalize(sp.hstack([words, pairs], format="csr"), copy=False),
            normalize(characters, copy=False),
        )
        return normalize(sp.hstack(halves, format="csr"), copy=False)

    def _weighted(self, counts: sp.csr_matrix, frequencies: np.ndarray) -> sp.csr_matrix:
        seen = frequencies[counts.indices]
        idf = (np.log((self._n_texts + 1) / (seen + 1)) + 1) * np.where(seen > 1, 1, _ONE_OFF_WEIGHT)
        data = ((1 + np.log(counts.data)) * idf).astype(np.float32)
        return sp.csr_matrix((data, counts.indices, counts.indptr), counts.shape)
