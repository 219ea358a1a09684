"""`fit`: the coefficients of one model, or of several side by side."""
