"""Running a catalog from end to end, and writing the catalog that rebuilds a version."""
