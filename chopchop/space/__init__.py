"""Spaces of syntax trees, the pruners that narrow them, and regular sets of texts."""
