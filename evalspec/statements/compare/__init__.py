"""`compare`: which candidate is best, and how sure that is."""
