"""Grids of training runs, and tables that compare runs."""
