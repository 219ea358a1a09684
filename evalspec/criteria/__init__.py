"""Ways to score a learner on a sample, and to rank the scores."""
