"""Recipes that ship with emdata, as TOML files."""
