"""From a cube to scaled arrays of samples. `emdata.torch` serves them as tensors."""
