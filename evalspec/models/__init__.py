"""Fits of a response to a matrix. Nothing here knows of terms or of specs."""
