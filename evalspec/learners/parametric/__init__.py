"""What Cox, ordinal, quantile and zero-inflated models share. Each is a file in `families/`."""
