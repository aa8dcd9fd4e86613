"""Dask graphs that add up and rank whatever a `Job` reads from the rows. It names no metric."""
