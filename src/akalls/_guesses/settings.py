"""The tuned numbers, chosen with examples/benchmarks/guesses.py on texts, tables and matrices."""

from typing import Final


class Similarity:
    topics = 160  # enough for dozens of fine classes
    wording = 0.2  # the share of common words and openings, which TF-IDF plays down
    linear = 0.7  # the share of the sparse features, where there are any; the rest is the smooth kernel's
    narrow = 0.5  # without them, the share of a second smooth kernel, of a third of the width
    constant = 0.1
    common_levels = 30
    common_share = 0.03  # columns that more of the rows have are multiplied faster as a dense block
    most_weighed = 200  # more columns than this are pixels or embeddings, which share a scale
    trees, leaf_rows = 30, 10  # enough to tell the columns that bear on the guesses
    least_relevance = 0.01  # spread over all the columns, so that none is lost altogether
    outlying = 4.0  # deviations


class Studying:
    sample_rows = 5000  # its kernel matrix takes 100 MB, and two seconds to invert
    ridge, dense_ridge = 0.35, 0.15
    smooth_ridge = 20  # times as much: a second student, which a misleading word sways less
    least_skill = 4.0  # standard errors by which the features must predict the guesses


class Correcting:
    most_answers = 1200  # beyond these the learner's own opinion carries what more answers tell
    tuning_answers, tuning_steps = 400, 6
    # Prior variances: the features, the student's scores, both, the same guess, it and the features, it
    # and the confidence. Then the noise.
    label_variances: Final = (0.3, 0.1, 0.1, 0.05, 0.1, 0.02, 0.3)
    trust_variances: Final = (0.05, 0.05, 0.05, 0.05, 0.02, 0.02, 0.1)
    # Prior means of the slopes on the two students, the guess, and the guess times its confidence.
    slopes: Final = (0.3, 0.3, 0.3, 0.1)
    slope_precision = 4.0
    least_noise = 0.01  # its share of all the variance, which keeps it above the kernels' rounding
    least_rows = 5  # a guess that fewer rows have is no class until an answer names it
    refuting_answers = 3  # nor is one whose rows got this many answers, none of which named it


class Stacking:
    # Prior means of the weights. For a row of the pool: the learner, the correction, the guess, it times
    # its trust, it times its confidence, and the two students.
    pool_weights: Final = (0.3, 1.1, 0.0, 0.6, 0.1, 0.1, 0.0)
    # For a new row: the learner, and the student of the corrected guesses.
    new_weights: Final = (0.25, 1.8)
    guess_logits, trust_logits = 2, 4  # bring those opinions to the others' scale, so one precision fits all
    precision, scale_precision = 10.0, 3.0  # their common scale, which calibrates, is less known
    # That guesses which a user took the trouble to give are of use, and if the features cannot predict them.
    prior_log_odds, unexplained_log_odds = 1.0, -3.0
    sharpening = 2.0  # the student learns best from corrected guesses that are surer than is warranted
    least_chance = 1e-4
    most_rows = 1500  # of one round's answers


class Asking:
    first_round, growth = 6, 1.35  # answers, and from one round to the next
    remembered_rounds = 6  # earlier ones judge opinions that have changed too much since
    taught_rounds = 3  # each costs the learner's prediction of the whole sample
    candidates, shortlisted = 1000, 300
    doubt_power = 3.0
    unconfirmed_doubt = 0.5  # the least doubt about a guess that no answer has named
    learner_share = 0.2
