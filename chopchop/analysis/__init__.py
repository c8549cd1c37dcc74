"""`@fold`, and the analyses that turn a fold with a domain into a pruner."""
