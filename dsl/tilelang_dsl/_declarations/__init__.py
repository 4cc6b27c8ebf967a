"""What a decorator declares: kernels, procedures, and the instances that bind them."""
