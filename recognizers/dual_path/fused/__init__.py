"""The layers' fast forms on a CPU. They are apart so that only their use imports Numba.

Each is one autograd function over compiled loops. Tensors are float32 or bfloat16, with the
channels last and a multiple of 32 of them. The loops compute in float32.
"""
