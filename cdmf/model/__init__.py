"""The estimator, the questions that it answers, and its saved form."""
