"""The SBR-PO solver: polygon beam tracing, physical optics and edge diffraction."""
