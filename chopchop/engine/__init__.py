"""The demand engine: an Earley parser whose items carry what the pruners demand."""
