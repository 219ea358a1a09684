"""`per`: any statement within each value of a column, and one report across them."""
