"""Batch algorithms, in the conventions of scikit-learn. They need the `jobs` extra, except for `saved`."""
