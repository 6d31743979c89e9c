"""Community-distributed matrix factorisation."""
