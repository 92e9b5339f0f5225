"""How further ratings would narrow an estimate, and whether they would settle its sign."""

from dataclasses import dataclass

from scipy.special import ndtri

from vbench.stats.clusters import Floats
from vbench.stats.multiple import ALPHA

POWER = 0.8
_Z = float(ndtri(1 - ALPHA / 2))


@dataclass(frozen=True, slots=True)
class Evidence:
    """An estimate that is tested against 0, at the level `alpha`.

    `margin` is half of its 95% interval. Its variance is in proportion to the sum of `parts`, one
    for each rated generation, and `fixed`, which no rating reduces.
    """

    effect: float
    margin: float
    parts: Floats
    fixed: float = 0.0
    alpha: float = ALPHA

    def margin_after(self, growth: Floats) -> float:
        """Give the margin if each rated generation's chance of being rated grew by that factor.

        The variance of a weighted total is Σ influence² ÷ chance, over all generations.
        """
        now = float(self.parts.sum()) + self.fixed
        then = float((self.parts / growth).sum()) + self.fixed
        return float(self.margin * (then / now) ** 0.5) if now else self.margin

    def would_settle(self, growth: Floats) -> bool:
        """Whether the test would then pass four times in five, if the effect is as estimated.

        The ratings so far stay, so only the new ones can move the estimate. This is conditional
        power (Lan and Wittes 1988).
        """
        if not self.effect or not self.margin:
            return False
        margin = self.margin_after(growth)
        error, new_share = margin / _Z, max(0.0, 1 - (margin / self.margin) ** 2)
        reach = ndtri(1 - self.alpha / 2) + ndtri(POWER) * new_share**0.5
        return bool(abs(self.effect) >= reach * error)
