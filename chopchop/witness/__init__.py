"""The search for an ending of a text, and the budget that keeps one within reach."""
