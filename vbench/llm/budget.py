"""A cap on spending that counts the calls in flight."""

from threading import Condition


class Budget:
    def __init__(self, cap: float | None) -> None:
        self.cap = cap
        self._spent = 0.0
        self._held: list[float] = []
        self._changed = Condition()

    def hold(self, most: float) -> bool:
        """Set aside the most that a call can cost. False if that can never fit under the cap."""
        with self._changed:
            while self.cap is not None and self._spent + sum(self._held) + most > self.cap:
                if not self._held:
                    return False
                self._changed.wait()
            self._held.append(most)
            return True

    def settle(self, most: float, cost: float | None) -> None:
        """Release a hold. A call whose cost is unknown is charged in full."""
        with self._changed:
            self._held.remove(most)
            self._spent += most if cost is None else cost
            self._changed.notify_all()
