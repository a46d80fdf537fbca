"""AdaptiveMargin and MarginBased, from Singh's talk on noise-adaptive margin-based active learning (2015).

Notation: epoch e buys T_e labels within b_{e−1} of the boundary whose normal is w_{e−1}, and seeks w_e within
the angle R_{e−1} of that, to the precision ε_e. κ is the noise exponent, and d the number of features.
"""
