"""Each metric, once: its name, domain, direction, row formula and finish. NumPy only."""
