"""The papers' baselines. None exchanges, so several communities are always isolated."""
