def assert_refused_at_mark(constraint, marked):
    """The character after ‸ is the first that cannot be."""
    assert constraint.explain(marked.replace("‸", "")).offset == marked.index("‸")
