"""Lowers analysed TileLang kernels to VPTO."""
