"""`effects`: what each predictor does, in the model above."""
