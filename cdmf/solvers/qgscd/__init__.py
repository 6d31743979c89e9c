"""QG-SCD: one factor a tag, learned by gradient-guided stochastic batch coordinate descent."""
