"""What questions need beyond the fit. It is worked out when first needed, and never saved."""

from cdmf.model.blas import serial_blas
from cdmf.model.blend import shelf_of
from cdmf.model.exposure import Exposure
from cdmf.model.fitted import Fitted
from cdmf.model.selection import Shelf
from cdmf.model.shrinkage import Shrinkage


class Derived:
    """It describes items and settings, so it also serves users who are folded in later."""

    def __init__(self, fitted: Fitted) -> None:
        self._fitted = fitted
        self._exposure: Exposure | None = None
        self._shelves: dict[int, Shelf] = {}
        self._shrinkages: dict[int, Shrinkage] = {}

    def exposure(self, threads: int) -> Exposure:
        if self._exposure is None:
            with serial_blas():
                self._exposure = Exposure.of(self._fitted, threads)
        return self._exposure

    def shelf(self, part: int) -> Shelf:
        if part not in self._shelves:
            factors = self._fitted.parts[part].factors
            self._shelves[part] = shelf_of(self._fitted, factors, self.exposure(1))
        return self._shelves[part]

    def shrinkage(self, part: int) -> Shrinkage:
        if part not in self._shrinkages:
            with serial_blas():
                self._shrinkages[part] = Shrinkage.of(self._fitted, self._fitted.parts[part])
        return self._shrinkages[part]
