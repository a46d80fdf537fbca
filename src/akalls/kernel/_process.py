"""The Gaussian-process classifier: how labels become scores, and how they tune the kernel."""

from dataclasses import dataclass, field, replace

import numpy as np

from akalls._numerics.ascent import normalised_ascent
from akalls._numerics.probit import Sites, flips_by_class, label_noise, match_sites
from akalls._numerics.rows import earlier_equals
from akalls.kernel._geometries import Views, subset
from akalls.kernel._kernel_matrix import KernelMatrix
from akalls.kernel._kernel_sum import KernelSum
from akalls.kernel._links import Link, PowerLink, SignLink
from akalls.kernel._posterior import Factorisation, Gram, Posterior
from akalls.kernel._settings import Priors, Tuning
from akalls.kernel._survey import Survey

_EXACT = 1e9  # the precision of a site that is simply observed


@dataclass(frozen=True)
class GaussianProcess:
    """A kernel with the posterior of some labels."""

    kernel: KernelSum
    tempering: float
    link: Link = field(default_factory=SignLink)
    sites: Sites | None = None
    posterior: Posterior | None = None
    n_classes: int = 0
    shares: np.ndarray | None = None  # of each term in the fit's degrees of freedom
    survey: Survey = field(default_factory=Survey)

    def with_labels(self, views: Views, codes: np.ndarray) -> "GaussianProcess":
        """The posterior of these labels, which extend the ones that this process has."""
        process = self._for_classes(int(codes.max()) + 1)
        return process._solved(views, codes, process._first_sites(views, codes), calibrate=False)

    def tuned(
        self, views: Views, codes: np.ndarray, steps: int, calibrate: bool = False
    ) -> "GaussianProcess":
        """The same, after some steps up the posterior density of the hyperparameters."""
        if codes.max() < 1:
            return self.with_labels(views, codes)
        process = self._for_classes(int(codes.max()) + 1)
        sites = process._first_sites(views, codes)
        some = tuning_labels(codes)
        evidence = _Evidence(
            process, subset(views, some), codes[some], Sites(*(part[some] for part in sites))
        )
        start = self.kernel.logs.flat()
        logs = normalised_ascent(evidence.gradient, start, steps, Tuning.learning_rate, Tuning.weak_gradient)
        shares = evidence.shares()
        kernel = self.kernel.at(logs).pruned(shares, len(codes))
        process = replace(process, kernel=kernel, link=evidence.link, shares=shares)
        return process._solved(views, codes, evidence.sites if len(some) == len(codes) else sites, calibrate)

    def probabilities(self, scores: np.ndarray, variance: np.ndarray) -> np.ndarray:
        return self.link.probabilities(scores / self._deviation(variance))

    def tilted(self, scores: np.ndarray, variance: np.ndarray, strength: float = 1.0) -> np.ndarray:
        """The scores, moved so that classes tie where their weights times their probabilities do."""
        if self.survey.class_weights is None or self.n_classes < 2:
            return scores
        deviation = self._deviation(variance)
        weighted = self.link.weighted(scores / deviation, self.survey.class_weights) * deviation
        return scores + strength * (weighted - scores)

    def covariance_and_noise(self, views: Views) -> tuple[np.ndarray, np.ndarray]:
        """The covariance of these rows' scores, and the variance with which a label would show each."""
        covariance = self.kernel(views, views) if self.posterior is None else self.posterior.covariance(views)
        variance, noise = np.maximum(covariance.diagonal(), 0), self.kernel.noise
        floor = 0.01 * np.median(variance) + 1e-4 * self.kernel.diagonal(views)  # above the rounding
        if isinstance(self.link, SignLink) and self.n_classes:
            return covariance, floor + label_noise(variance, noise, self.link.flips.mean())
        return covariance, floor + noise

    def _deviation(self, variance: np.ndarray) -> np.ndarray:
        return np.sqrt(variance + self.kernel.noise)[:, None]

    def _for_classes(self, n_classes: int) -> "GaussianProcess":
        """Only the kernel carries over to another number of classes."""
        if n_classes == self.n_classes:
            return self
        link = SignLink() if n_classes == 2 else PowerLink(n_classes)
        return GaussianProcess(self.kernel, self.tempering, link, n_classes=n_classes, shares=self.shares)

    def _first_sites(self, views: Views, codes: np.ndarray) -> Sites:
        if isinstance(self.link, PowerLink):
            indicators = (codes[:, None] == np.arange(self.n_classes)) - 1 / self.n_classes
            return Sites(np.full(len(codes), _EXACT), indicators * np.sqrt(self.n_classes))
        signs = 2.0 * codes - 1
        if self.sites is None or self.posterior is None:
            precision, target = Tuning.first_site
            return Sites(np.full(len(codes), precision), target * signs[:, None])
        new = slice(len(self.sites.precision), None)
        scores, variance = self.posterior.mean_and_variance(subset(views, new))
        return self.sites.extended(
            match_sites(signs[new], scores[:, 0], variance + self.kernel.noise, self.link.flips)
        )

    def _solved(self, views: Views, codes: np.ndarray, sites: Sites, calibrate: bool) -> "GaussianProcess":
        gram, link = Gram(self.kernel, views), self.link
        factors = Factorisation(gram, sites)
        if isinstance(link, SignLink):  # one sweep of expectation propagation
            mean, variance = factors.left_out()
            matched = match_sites(2.0 * codes - 1, mean[:, 0], variance, link.flips)
            factors = Factorisation(gram, sites.towards(matched))
        if calibrate:
            mean, variance = factors.left_out()
            link = link.calibrated(mean / np.sqrt(variance)[:, None], codes)
        return replace(self, link=link, sites=factors.sites, posterior=Posterior(factors))


def tuning_labels(codes: np.ndarray) -> np.ndarray:
    """The positions of the labels that tune the kernel: mostly each class's earliest, and some of the rest.

    A later question was a tie given the earlier answers, so without those it looks like mere noise.
    """
    if len(codes) <= Tuning.most_labels:
        return np.arange(len(codes))
    progress = earlier_equals(codes) / np.bincount(codes)[codes]
    order = np.lexsort((codes, progress))
    n_early = round(Tuning.earliest_share * Tuning.most_labels)
    later = np.linspace(n_early, len(codes) - 1, Tuning.most_labels - n_early).astype(int)
    return np.sort(np.r_[order[:n_early], order[later]])


class _Evidence:
    """The marginal likelihood times the prior, which does not depend on how the rows were chosen.

    Each gradient's factorisation also refreshes the sites and the flip rates.
    """

    def __init__(self, process: GaussianProcess, views: Views, codes: np.ndarray, sites: Sites) -> None:
        self._kernel = process.kernel.using(np.ones_like(process.kernel.in_use))
        self._tempering, self._class_shares = process.tempering, process.survey.class_shares
        self._views, self._codes, self.sites, self.link = views, codes, sites, process.link

    def gradient(self, logs: np.ndarray) -> np.ndarray:
        """GPML, equations 5.9 and 5.27."""
        kernel, n_scores = self._kernel.at(logs), max(1, self.sites.target.shape[1] - 1)
        self._matrix = KernelMatrix(kernel, self._views)
        factors = Factorisation(Gram(kernel, self._views, self._matrix.total), self.sites)
        root, weights = factors.roots[0].astype(np.float32), factors.weights.astype(np.float32)
        self._inverse = root.T @ root
        likelihood = self._matrix.gradient(weights @ weights.T - n_scores * self._inverse).flat() / 2
        if isinstance(self.link, SignLink):
            signs, (mean, variance) = 2.0 * self._codes - 1, factors.left_out()
            flips = flips_by_class(signs, mean[:, 0], variance, Priors.clean_labels, self._class_shares)
            self.sites, self.link = (
                self.sites.towards(match_sites(signs, mean[:, 0], variance, flips)),
                SignLink(flips),
            )
        return likelihood / n_scores**self._tempering + kernel.prior_gradient().flat()

    def shares(self) -> np.ndarray:
        """Each term's share of the degrees of freedom, the trace of its last matrix times the inverse."""
        freedom = np.maximum(self._matrix.traces(self._inverse), 1e-12)
        return freedom / freedom.sum()
