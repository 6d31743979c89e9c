"""Probabilistic matrix factorisation, by mini-batch gradient descent."""
