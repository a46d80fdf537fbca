"""KernelAKALLS: the scheme of AKALLS with a weighted vote that shares every label."""

from akalls.kernel._estimator import KernelAKALLS

__all__ = ["KernelAKALLS"]
