"""Make and curate radar data sets of ships."""
