"""`bootstrap`: how far a statistic would move in another sample."""
