"""The learning methods, and the predictors that they produce."""
