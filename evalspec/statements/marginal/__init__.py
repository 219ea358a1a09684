"""What a model predicts as its predictors change, averaged over its rows."""
