"""The libraries that run a local model. No other module imports torch or llama.cpp."""
