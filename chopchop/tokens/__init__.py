"""A model's vocabulary, its trie, and the mask of the tokens that may come next."""
