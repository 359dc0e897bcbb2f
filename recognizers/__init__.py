"""PyTorch ship recognizers. They know tensors, and nothing of emdata."""
