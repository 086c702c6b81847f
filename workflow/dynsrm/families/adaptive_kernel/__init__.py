"""Gaussian kernels with a learned metric."""
