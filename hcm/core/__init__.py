"""What every model stands on: alphabets, the model interface, storage and kernels."""
