"""Models with random effects, such as `(1 | g)`."""
