"""Tool calls: the tools that a model may use, and the replies that call them."""
