"""Workers, the engines that host them, and the training loop."""
