"""Bradley and Terry's (1952) model of paired comparisons, with a tie as half a win each."""

import numpy as np
from scipy.special import expit

from vbench.stats.clusters import Floats, Ints

_MOST_STEPS = 100


def win_matrix(a: Ints, b: Ints, outcome: Floats, models: int) -> Floats:
    """Count how often each model (a row) beat each other. `outcome` is a's share of the win."""
    wins = np.bincount(a * models + b, outcome, models**2)
    wins = wins + np.bincount(b * models + a, 1 - outcome, models**2)
    return np.asarray(wins, np.float64).reshape(models, models)


def information(games: Floats, strengths: Floats) -> Floats:
    """Give the Fisher information of the strengths, from how often each two models met."""
    chance = expit(strengths[:, None] - strengths)
    spread = games * chance * (1 - chance)
    return np.asarray(np.diag(spread.sum(axis=1)) - spread)


def shrunk_strengths(wins: Floats, precision: float) -> Floats:
    """Fit log odds under a normal prior around 0, so that they exist for any battles at all."""
    strengths, games = np.zeros(len(wins)), wins + wins.T
    for _ in range(_MOST_STEPS):
        expected = games * expit(strengths[:, None] - strengths)
        slope = (wins - expected).sum(axis=1) - precision * strengths
        step = np.linalg.solve(information(games, strengths) + precision * np.eye(len(wins)), slope)
        strengths += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-10:
            break
    return strengths
