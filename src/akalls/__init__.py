"""Active learning for scikit-learn: pick the rows worth labelling and get a classifier."""

from importlib import import_module
from typing import Any

_HOMES = {
    "knn": "AKALLS KALLS reliable confident_adapt",
    "margin": "AdaptiveMargin MarginBased RobustMargin",
    "kernel": "KernelAKALLS",
    "campaign": "Campaign read_labels",
    "certify": "audit label_pool",
    "oracles": "StopLabelling",
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"akalls.{module}"), name)
    raise AttributeError(name)
