"""A folder for each statement that has a result, and what they have in common."""
