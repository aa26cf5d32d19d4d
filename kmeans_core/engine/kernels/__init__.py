"""The compiled code, and all use of numba's internals.

Kernels trust their input and allocate nothing. `engine/reference.py` shows what they compute.
"""
