"""The algorithms of Ndjia Njike and Siebert, which count the labels of nearest neighbours.

Comments use the notation of their paper. η(x) is the chance of label 1 at x. α and L say how smooth it is,
and β and C how seldom it is near ½. A vote's margin is the distance of its mean η̂ from ½, b is its radius,
and LB its margin less b. Reliable and ConfidentAdapt are Algorithms 2 and 3.
"""

from akalls.knn._confident_adapt import Vote, confident_adapt
from akalls.knn._estimators import AKALLS, KALLS
from akalls.knn._records import Examination
from akalls.knn._reliable import reliable

__all__ = ["AKALLS", "KALLS", "Examination", "Vote", "confident_adapt", "reliable"]
