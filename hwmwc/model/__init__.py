"""The classifier on the CPU: reference, compiled kernels, learning, estimator and model file."""
