"""`fit`: one model's coefficients."""
