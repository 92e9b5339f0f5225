"""Whether choosing pairs to narrow the ranking beats taking them evenly, in simulation.

Usage: python benchmarks/narrowing.py [SEEDS]

Ratings are normal, with a standard deviation of 300 points.
"""

import sys

import numpy as np
from scipy.special import expit

from vbench.stats.bradley_terry import shrunk_strengths
from vbench.stats.pair_design import next_pairs

SPREAD, BATCHES, PROMPTS = 300 * np.log(10) / 400, 5, 200


def misordered(seed, models, games, *, narrow):
    """Give the share of pairs of models that end in the wrong order."""
    rng = np.random.default_rng(seed)
    truth, wins = rng.normal(0, SPREAD, models), np.zeros((models, models))
    upper, chance = np.triu(np.ones((models, models), int), 1), expit(truth[:, None] - truth)
    for _ in range(BATCHES if narrow else 1):
        left = upper * (PROMPTS - (wins + wins.T).astype(int))
        played = (
            next_pairs(wins, left, games // BATCHES) if narrow else upper * games // upper.sum()
        )
        won = rng.binomial(played, chance)
        wins += won + (played - won).T
    found = shrunk_strengths(wins, 0.25)
    is_wrong = np.sign(found[:, None] - found) != np.sign(truth[:, None] - truth)
    return is_wrong[upper > 0].mean()


def main(seeds="200"):
    for models, games in ((4, 120), (10, 450), (20, 950)):
        even, narrow = (
            np.mean([misordered(seed, models, games, narrow=one) for seed in range(int(seeds))])
            for one in (False, True)
        )
        print(
            f"{models} models, {games} pairs: {even:.1%} misordered evenly, {narrow:.1%} narrowing"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
