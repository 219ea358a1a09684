"""Mixed models by the profiled deviance and Laplace's approximation (Bates et al. 2015)."""
