"""Models of a series in time, and the means to forecast with any other learner."""
