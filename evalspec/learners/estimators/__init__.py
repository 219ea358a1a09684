"""Learners that are thin adapters over scikit-learn."""
