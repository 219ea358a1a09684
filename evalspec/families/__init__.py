"""The families that can follow `as`: a file for each, and one table."""
