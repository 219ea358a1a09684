"""Continues a fitted model past its last time, for `forecast` and for `result.forecast`."""
