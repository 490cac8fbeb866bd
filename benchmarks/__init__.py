"""Accuracy and speed benchmarks. Run them with make, from the checkout."""
