"""Range profiles, clutter, noise and features: kernels on plain arrays, mapped over Dask."""
