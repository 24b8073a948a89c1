"""Properties on a chain's draws, which give the intervals.

Storm checks the reported chain. Its draws are about two hundred chains with the same edges, and are all asked
hundreds of similar questions. The kernels here share the work between those, which Storm cannot.
"""
