"""Inspecting a model: tables, figures and the HTML page."""
