"""The papers' experiments, one module a paper, with the published figures beside ours."""
