"""The definition that the engine is tested against: an Earley chart and its pruned forest."""
