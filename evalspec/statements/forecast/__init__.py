"""`forecast`: the model above, continued."""
