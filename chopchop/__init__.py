"""Make a language model write only programs with a property that you program."""
