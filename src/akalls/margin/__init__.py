"""Linear learners that ask about the rows in a band around their boundary."""

from akalls.margin._epochs import Epoch
from akalls.margin._estimators import AdaptiveMargin, MarginBased
from akalls.margin._pool_band import Band
from akalls.margin._robust import RobustMargin
from akalls.margin._zero_one import minimise_in_cone

__all__ = ["AdaptiveMargin", "Band", "Epoch", "MarginBased", "RobustMargin", "minimise_in_cone"]
