"""Models with categories whose effects are fitted without their columns."""
