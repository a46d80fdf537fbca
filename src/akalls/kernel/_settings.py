"""KernelAKALLS's tuned numbers: one setting for all data, chosen on the benchmarks' real and noisy suites."""

from typing import Final, NamedTuple


class LogNormal(NamedTuple):
    median: float
    deviation: float  # of the logarithm


class Placing:
    """How rows are placed in the geometries."""

    sample_rows = 5000  # enough for quantiles, axes and a graph, whatever the size of the pool
    placed_pool = 12_000  # a pool of up to this many rows is placed once, and kept
    widest, widest_sample = 8192, 1024  # wider dense rows are kept only within the span of so many
    linear_range = 4.0  # scaled values are compressed beyond this, so outliers stay far but not absurdly so
    quantiles = 256
    ramps, all_ramps = 8, 256  # for a column, and for all together; more cost time and gain nothing
    factors = 16
    dense_axes, sparse_axes = 64, 160  # text spreads its variance over more directions
    whitening_ridge = 0.01  # of the mean variance, so that axes of mere rounding are not blown up
    several_columns = 4  # in fewer, straight distances are good, and the graph and ramps only add noise
    graph_neighbors, placing_neighbors = 10, 4
    edge_decay = 4.0  # the farthest neighbour's edge weighs e⁻⁴
    walk_steps, signals = 50, 64  # long enough to cross a cluster, and too short to leave it
    diffusion_weight = 1.1  # beside straight distance, which keeps unconnected rows apart


class Priors:
    """In units in which the mean squared distance between two rows is 1."""

    noise = LogNormal(0.08, 2.0)  # wide, as labels run from clean to coin flips
    constant = LogNormal(0.2, 1.0)
    amplitudes: Final = {"rough": 0.03, "smooth": 0.17, "linear": 0.12}  # roughness must earn its place
    lengths: Final = {"rough": 2.0, "smooth": 0.6, "linear": 1.0}
    amplitude_deviation, length_deviation = 1.5, 0.9
    dense_weight, sparse_weight = LogNormal(1.0, 0.7), LogNormal(1.0, 0.6)  # a word has few labels to go by
    fading_pull = 0.2  # the most that the prior pulls an amplitude back up, which lets a term fade away
    flip = 0.01
    clean_labels = 3  # what the prior on the flip rate is worth


class Calibration:
    sharpness_deviation = 0.3  # of its logarithm; labels near a boundary say little about rows far from it
    optimism, optimistic_labels = (
        0.65,
        400,
    )  # the errors beyond those expected, and the labels that halve that
    optimism_checks = 8  # how many spot checks that guess is worth
    power, linear_within = 1.6, 0.3  # the best power hardly varies from 3 to 77 classes, so it is not fitted
    unseen_per_single = 0.7  # less than 1, as a flatter guess is also wrong less often than an unseen class


class Tuning:
    """The ascent of the marginal likelihood. A few steps a checkpoint add up, and do not overfit."""

    most_labels = 700  # a step costs their cube
    earliest_share = 0.7  # of those; the rest are spread over the later answers, which may show more
    steps, final_steps = 8, 6
    learning_rate = 0.25  # in logarithms
    weak_gradient = 0.3  # squared; below it a parameter moves in proportion to its gradient
    tempering = 0.8  # the classes' indicators are far from independent, so k of them count as k^0.2
    # A term that carries less of the fit is left out until the next tuning. A linear one, or one of a table's
    # many, can matter with a small share. The graph costs as much time as all the others.
    least_share, least_curved_share, least_graph_share = 0.01, 0.05, 0.15
    pruned_from = 300  # labels; with fewer, terms are cheap and their shares unsure, so less will do
    many_labels, late_steps = 200, 4  # by then a checkpoint starts near the top
    first_site = (2.0, 0.8)  # the precision and target that a label starts from

    @classmethod
    def steps_at(cls, n_labels: int) -> int:
        return cls.steps if n_labels < cls.many_labels else cls.late_steps


class Cells:
    """Past `exact_labels`, cells of labels stay exact, and are tied together by shared ones."""

    exact_labels, cell_labels, shared_labels = 1600, 1000, 400


class Asking:
    """How questions are chosen."""

    first_checkpoint, growth = 10, 1.4
    working_rows, uniform_rows = 1500, 500
    surveyed_rows = 2000  # for the classes' shares, if they have weights; otherwise `uniform_rows` will do
    tilt = 0.5  # questions go this far from the plain tie to the weighted one, where answers are too foregone
    first_batch = 3  # after these, the search for a class that is known to be missing begins
    representative = 8  # fewer labels say too little to steer the next question
    # Its share of the questions, with one class seen and with more. The rest find one that is not far out.
    seeking_second, seeking_further = 0.8, 0.25
    seeking_lots = (Placing.sample_rows, 40, 40, 40)  # in turn, the rows of which the farthest is asked about
    wide_until = 150  # answers; before, scoring is cheap, so the working set is larger
    scanned_per_answer, most_scanned = 200, 250_000
    always_updated = 1024  # answers; later, one batch changes too little to pay for a new solution
    most_unheard = 400
    # A scan's undecided rows lie within so many deviations, of so many rows nearest a tie.
    reach, reach_rows = 3.0, 25
    candidates = 250
    doubt_decay = 1.8  # need falls as exp(−decay z²), faster than the chance of error does
    need_floor = 0.13  # over the questions so far; no row is out of play, as the intervals come from a model
    appeal_power = 0.55  # between asking where it helps others most (0) and where need is greatest (1)
    trust_after_skips = (1, 0.4, 0.02, 0.001)  # by how many of the three nearest questions got "don't know"
    remembered_skips, remembered_questions = 1000, 2000
    first_probe, probe_growth = 8, 1.6  # probes take a share of the questions that falls as 1/n
    probe_isolation, least_isolation = 0.8, 0.5  # of the median distance to a question, and a floor for that
    probed_rows = 128  # the farthest from the questions, among which a cluster is sought
    same_place = 0.01  # a distance that is only rounding
    cluster_rows = 5  # fewer rows together are outliers, not a place where a class could hide


class SpotChecks:
    first = 50  # questions; before, each is needed to find the boundary at all
    per_error, most = 2.0, 0.2  # their share of the questions, from the error that the model expects
    modest = 0.12  # where more of the sure rows are expected to fail, one deviation more is no alarm
    alarming = 0.15  # they thin out, unless this share more fail than the model expects
    doubt = 3  # how many checks the benefit of the doubt, or the alarm at the start, is worth
    memory = 0.85  # from one checkpoint to the next, as early failures may be those of a young model


class Status:
    interval = 2.0  # standard deviations
    noisy_lead = 0.5  # in probability


class Tables:
    """For tables, chosen on the benchmarks' raw suite."""

    steps = 8  # ramps for a number; more only fit the noise
    measure_range = 2.5  # a number then varies about as much as a category
    common_levels = 30  # of a category, which interact with other columns; the rest only add
    factors = 10
    joint_shares: Final = {"scaled": 0.7, "steps": 1.0, "factors": 1.0}  # of the usual amplitudes
    level_kernels: Final = {"levels": (("linear",), 1.0), "words": (("linear",), 1.0)}
    text_mass = 4.0  # a text starts with the variance of so many other columns
    dependence_margin = 15  # chance exceeds it for about one pair of columns in ten thousand
    unrelated_weight = 0.3
    weight_deviation = 0.9  # wider than for matrices, as few columns of a table tend to matter
    noise, text_noise = LogNormal(0.25, 1.0), LogNormal(0.08, 2.0)  # records seldom decide their labels
    tempering, text_tempering = 0.5, 0.8  # with few weights to learn, the evidence can count for more
    scanned_per_answer, most_scanned = 15, 15_000  # placing a row with a text costs far more than scoring it


class Texts:
    """For texts, chosen on the benchmarks' text suite."""

    topics = 160
    joint_topics, joint_size = 16, 0.7  # those that interact with other columns
    neighbors, edge_power = 15, 2
    topic_steps, theme_steps = 1, 7  # a short walk keeps many fine classes apart, a long one joins few broad
    kernels: Final = {
        "words": (("linear",), 3.0),
        "wording": (("linear",), 1.0),
        "vectors": (("smooth", "linear"), 3.0),
        "topics": (("smooth", "linear"), 0.7),
        "themes": (("linear",), 0.7),
    }
