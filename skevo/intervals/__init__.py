"""Prediction intervals: an error is a scale, which varies by row, times a standardised error.

An engine hands over its model's `Errors`. Their scale is the inferred noise, times a factor for
each variable that clearly explains their sizes. The quantiles of the standardised errors are kept
at a few levels of the prediction. An interval is two of those, scaled back and widened by any
deviation that the rows cannot show.
"""

from skevo.intervals.calibration import Calibration, calibrate, read_calibration
from skevo.intervals.errors import Errors, rows_to_calibrate

__all__ = ["Calibration", "Errors", "calibrate", "read_calibration", "rows_to_calibrate"]
