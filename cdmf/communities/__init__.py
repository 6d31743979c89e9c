"""Pearson network, spanning tree, Louvain, placement and compensation."""
