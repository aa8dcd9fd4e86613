"""Exact evaluation of insurance pricing models."""
