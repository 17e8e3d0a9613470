"""Prediction intervals: an error is a scale, which varies by row, times a standardised error."""

from skevo.intervals.calibration import Calibration, calibrate, read_calibration
from skevo.intervals.errors import Errors, rows_to_calibrate

__all__ = ["Calibration", "Errors", "calibrate", "read_calibration", "rows_to_calibrate"]
