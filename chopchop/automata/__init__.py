"""Sets of texts as automata on UTF-8 bytes: regular expressions, numerals and words."""
