"""Splitting data sets, and judging them."""
