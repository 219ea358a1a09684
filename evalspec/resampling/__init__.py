"""Samples of rows, the ways to draw them, and the intervals that they give."""
