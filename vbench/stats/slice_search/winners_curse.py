"""The size of an effect that is reported only because it was large."""

import numpy as np
from scipy.special import log_ndtr, stdtrit

_STEPS = 400


def selected_size(
    observed: float, error: float, least: float, degrees: int
) -> tuple[float, float, float]:
    """Shrink a size that had to reach `least`, and give the ends of its 95% interval.

    The likelihood is that of an estimate, given that it was selected (Ghosh, Zou and Wright 2008,
    American Journal of Human Genetics 82:1064). The size is its median over positive sizes, and
    the lower end its 2.5% point. Selection cannot have made the estimate too small, so the upper
    end is the usual one. Far beyond `least`, all three are the usual ones.
    """
    z, bar = observed / error, min(least, observed) / error
    means = np.linspace(0 if z < bar + 6 else z - 6, z + 6, _STEPS)
    logs = -((z - means) ** 2) / 2 - log_ndtr(means - bar)
    density = np.exp(logs - logs.max())
    below = np.concatenate([[0], np.cumsum(density[1:] + density[:-1])])
    near, middle = np.interp([0.025, 0.5], below / below[-1], means) * error
    margin = float(stdtrit(degrees, 0.975)) * error
    near = min(near, observed - margin) if observed > margin else near
    return min(float(middle), observed), float(near), observed + margin
