"""Readers: from the files that people have to tables of ratings, items and pairs."""
