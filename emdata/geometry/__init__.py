"""Meshes and procedural ships. Lengths are metres: bow to +x, port to +y, waterline at z = 0."""
