"""The few loops that NumPy cannot run, compiled by Numba, and the two types built on them."""
