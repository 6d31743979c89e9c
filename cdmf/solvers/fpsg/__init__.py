"""FPSG: stochastic gradient descent on a grid of blocks that threads share without conflict."""
