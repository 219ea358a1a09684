"""`predict`: the model above, applied to new rows."""
