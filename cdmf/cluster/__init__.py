"""Running on a cluster from a machine that is no node of it."""
