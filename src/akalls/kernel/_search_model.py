"""The Gaussian process as a model for the search: where it needs labels."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from akalls._labelling.answers import Answers
from akalls._labelling.classes import DONT_KNOW
from akalls._numerics.rows import NO_ROWS, Matrix, copy_groups, take
from akalls._numerics.seeds import random_stream
from akalls._numerics.threads import in_blocks
from akalls._search.batches import Design, Shortlist, weighted_draw
from akalls._search.scanning import sample_rows, sample_size
from akalls._search.search import Candidates, Schedule
from akalls._tables.table import Table
from akalls.base._weights import ClassWeights
from akalls.kernel._basis import is_very_wide
from akalls.kernel._exploring import farthest_first, isolated_cluster
from akalls.kernel._geometries import Geometries, Views, n_rows, subset
from akalls.kernel._kernel_sum import KernelSum
from akalls.kernel._links import SignLink
from akalls.kernel._process import GaussianProcess
from akalls.kernel._settings import Asking, Placing, Tables, Tuning
from akalls.kernel._table_geometries import TableGeometries
from akalls.kernel._working_rows import WorkingRows

_ROWS_PER_THREAD = 2000


def _working_rows(n_answers: int) -> int:
    wide = Asking.wide_until * Asking.working_rows // (n_answers + 1)
    return int(np.clip(wide, Asking.working_rows, Placing.sample_rows))


@dataclass(frozen=True)
class Wishes:
    """The learner's parameters, as far as they shape the model and its questions."""

    geometries: Collection[str]
    smoothnesses: Collection[str]
    weigh_features: bool
    class_weights: ClassWeights
    n_declared: int  # classes


class KernelSearchModel:
    """Binds the geometries to a pool. It is a `SearchModel`, whose belief is a `GaussianProcess`."""

    schedule = Schedule(
        Asking.first_checkpoint,
        Asking.growth,
        _working_rows,
        Asking.scanned_per_answer,
        Asking.most_scanned,
        Asking.most_unheard,
        Asking.always_updated,
    )

    def __init__(self, pool: Matrix, seed: int, wishes: Wishes) -> None:
        self.pool, self.seed, self._wishes = pool, seed, wishes
        rng = random_stream(seed, "sample")
        size = Placing.widest_sample if is_very_wide(pool) else sample_size(pool, Placing.sample_rows)
        self._sample = sample_rows(pool.shape[0], size, rng)
        sample = take(pool, self._sample)
        if isinstance(pool, Table):
            self.geometries: Geometries | TableGeometries = TableGeometries(sample, pool, rng)
            self.schedule = replace(
                self.schedule, scanned_per_answer=Tables.scanned_per_answer, most_scanned=Tables.most_scanned
            )
        else:
            self.geometries = Geometries(sample, pool, wishes.geometries, rng)
        small = pool.shape[0] <= (
            Placing.placed_pool if is_very_wide(pool) else sample_size(pool, Placing.placed_pool)
        )
        self._placed = self.geometries(pool) if small else None
        self._kernel = KernelSum.untuned(
            self.geometries.layouts, wishes.smoothnesses, wishes.weigh_features, self.geometries.noise_prior
        )

    def final_model(self, last: GaussianProcess, answers: Answers) -> GaussianProcess:
        """The process for prediction, tuned on all answers."""
        process = self._tuned(last, answers, Tuning.final_steps, calibrate=True)
        if not isinstance(process.link, SignLink):
            return process
        flips = process.survey.unexplained_flips(len(answers.labelled().rows))
        noisier = process.link.noisier(flips, process.survey.class_shares)
        return self._surveyed(replace(process, link=noisier), answers)

    def probabilities(self, process: GaussianProcess, rows: np.ndarray) -> np.ndarray:
        assert process.posterior is not None
        return process.probabilities(*process.posterior.mean_and_variance(self._place(process, rows)))

    def prior(self) -> GaussianProcess:
        return GaussianProcess(self._kernel, self.geometries.tempering)

    def refit(self, last: GaussianProcess, answers: Answers, tune: bool) -> GaussianProcess:
        rows, codes = answers.labelled()
        if not len(rows):
            return last
        if tune:
            return self._tuned(last, answers, Tuning.steps_at(len(rows)))
        process = last.with_labels(self._place(last, rows), codes)
        stale = self._wishes.class_weights and process.n_classes != last.n_classes
        return self._surveyed(process, answers) if stale else process

    def _tuned(
        self, last: GaussianProcess, answers: Answers, steps: int, calibrate: bool = False
    ) -> GaussianProcess:
        rows, codes = answers.labelled()
        last = replace(last, survey=last.survey.tallied(answers))
        process = last.tuned(self._views(rows), codes, steps, calibrate)
        needs_survey = self._wishes.class_weights or process.n_classes == 2
        return self._surveyed(process, answers) if needs_survey else process

    def _surveyed(self, process: GaussianProcess, answers: Answers) -> GaussianProcess:
        weights = self._wishes.class_weights
        sample = self._sample[: Asking.surveyed_rows if weights else Asking.uniform_rows]
        groups = copy_groups(take(self.pool, np.r_[answers.rows, sample]))
        fresh = (groups == np.arange(len(groups)))[len(answers.rows) :]
        least_shares = np.bincount(answers.labelled().codes) / self.pool.shape[0]
        survey = process.survey.of_sample(sample, self.probabilities(process, sample), fresh, least_shares)
        if weights:
            survey = replace(survey, class_weights=weights.by_code(answers.classes, survey.class_shares))
        return replace(process, survey=survey)

    def screen(
        self, process: GaussianProcess, size: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray] | None]:
        uniform, posterior = sample_rows(self.pool.shape[0], size, rng), process.posterior
        if posterior is None or process.n_classes < 2 or size >= self.pool.shape[0]:
            return uniform, None
        scores, variance = posterior.mean_and_variance(self._place(process, uniform[: Asking.uniform_rows]))
        # Exact variances would cost more than the scan. Those of the rows nearest a tie stand in.
        gaps = process.link.gaps(process.tilted(scores, variance, Asking.tilt))
        usual = np.median(variance[np.argsort(gaps)[: Asking.reach_rows]], keepdims=True)
        reach = Asking.reach * np.sqrt(usual)
        if size * np.mean(gaps < reach) >= Asking.working_rows:  # no scan is needed to find that many
            return uniform, None

        def certainty(rows: np.ndarray) -> np.ndarray:
            def gaps(part: slice) -> np.ndarray:
                scores = posterior.mean(self._place(process, rows[part]))
                return process.link.gaps(process.tilted(scores, usual, Asking.tilt))

            return in_blocks(gaps, len(rows), _ROWS_PER_THREAD) / reach

        return uniform[: Asking.uniform_rows], certainty

    def place(self, process: GaussianProcess, rows: np.ndarray) -> WorkingRows:
        return WorkingRows(process, self._place(process, rows))

    def explore(self, process: GaussianProcess, answers: Answers, taken: np.ndarray, n: int) -> np.ndarray:
        """Far rows while a class is known to be missing. Otherwise, now and then, a probe or a spot check."""
        if turns := self._seeking_turns(answers, len(taken), n):
            lots = np.take(Asking.seeking_lots, turns, mode="wrap").tolist()
            rng = random_stream(self.seed, "seeking", len(taken))
            return self._sample[farthest_first(*self._landmarks(self.geometries.outskirts, taken), lots, rng)]
        before, after = (
            int(np.log(max(1, k)) / np.log(Asking.probe_growth)) for k in (len(taken), len(taken) + n)
        )
        if len(taken) >= Asking.first_probe and after > before:
            return self._sample[isolated_cluster(*self._landmarks("scaled", taken))]
        if process.n_classes == 2:  # with more, a wrong label shows by naming a third class
            return process.survey.spot_checks(taken, n, random_stream(self.seed, "checks", len(taken)))
        return NO_ROWS

    def _seeking_turns(self, answers: Answers, n_taken: int, n: int) -> range:
        """A number for each of the next n questions that goes to the search for a class not named yet."""
        n_seen, weights = answers.n_classes, self._wishes.class_weights
        missing = n_seen < self._wishes.n_declared or bool(weights.unmatched(answers.classes[:n_seen]))
        start = Asking.first_batch if missing or weights else Asking.representative
        if not n_seen or n_taken < start or not (missing or n_seen == 1):
            return range(0)
        share = Asking.seeking_second if n_seen == 1 else Asking.seeking_further
        return range(int(share * n_taken), int(share * (n_taken + n)))

    def shortlist(self, process: GaussianProcess, candidates: Candidates, n: int) -> Shortlist:
        working, n_asked, unheard = candidates.placed, len(candidates.taken), candidates.unheard
        answerable = self._answerable(process, working.views, candidates.answers)

        def need(at: np.ndarray, variance: np.ndarray) -> np.ndarray:
            return working.need(process, at, variance, n_asked) * answerable[at]

        # The draw goes by the checkpoint's variances. Those of the drawn rows are then worked out exactly.
        rough_need = need(candidates.at, working.variance[candidates.at])
        rng = random_stream(self.seed, "batch", n_asked)
        drawn = weighted_draw(rough_need * candidates.copies, max(Asking.candidates, 4 * n), rng)

        def design(lot: np.ndarray) -> Design:
            at = drawn[lot]
            together = (
                self._place(process, np.r_[unheard, candidates.rows[at]])
                if len(unheard)
                else subset(working.views, candidates.at[at])
            )
            covariance, noise = process.covariance_and_noise(together)
            exact, rough = need(candidates.at[at], covariance.diagonal()[len(unheard) :]), rough_need[at]
            # The draw has weighted the rows already, but for those so needy that they were sure to be drawn.
            weight = np.maximum(rough * candidates.copies[at] / np.median(rough), 1) * exact / rough
            return Design(covariance, noise, weight, (exact / exact.max()) ** Asking.appeal_power)

        return Shortlist(candidates.rows[drawn], design)

    def _answerable(self, process: GaussianProcess, views: Views, answers: Answers) -> np.ndarray:
        """A discount for rows whose nearest questions, in the kernel's own distance, got "don't know"."""
        rows, codes = answers.subset(slice(-Asking.remembered_skips, None))
        if not (skipped := codes == DONT_KNOW).any():
            return np.ones(n_rows(views))
        asked, k = self._place(process, rows), min(len(Asking.trust_after_skips) - 1, len(rows))
        distances = process.kernel.diagonal(asked) - 2 * process.kernel(views, asked)
        nearest = np.argpartition(distances, k - 1, axis=1)[:, :k]
        return np.take(Asking.trust_after_skips, skipped[nearest].sum(axis=1))

    def _landmarks(self, name: str, taken: np.ndarray) -> tuple[Matrix, Matrix, np.ndarray]:
        """In one geometry, the sample and the latest questions; and which of the sample are still free."""
        asked = self._views(taken[-Asking.remembered_questions :], [name])[name]
        return self._placed_sample[name], asked, ~np.isin(self._sample, taken)

    @cached_property
    def _placed_sample(self) -> Views:
        return self._views(self._sample, [self.geometries.outskirts])

    def _place(self, process: GaussianProcess, rows: np.ndarray) -> Views:
        return self._views(rows, process.kernel.geometries)

    def _views(self, rows: np.ndarray, names: Collection[str] | None = None) -> Views:
        """Pool rows in the named geometries, and always in "scaled"."""
        if self._placed is None:
            return self.geometries(take(self.pool, rows), names)
        return {
            name: view[rows]
            for name, view in self._placed.items()
            if names is None or name in (*names, "scaled")
        }
