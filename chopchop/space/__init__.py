"""Spaces of syntax trees, the pruners that narrow them, and the solver for emptiness."""
