"""Dask graphs that add up and rank whatever a `Job` reads from the rows. No metric is named here."""
