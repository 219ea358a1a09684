"""Arithmetic and summaries over columns.

NaN is a missing value. Infinity marks a value that present data could not give, such as `log(0)`
or `0 / 0`; it spreads through arithmetic, and whoever uses the result reports the row.
"""
