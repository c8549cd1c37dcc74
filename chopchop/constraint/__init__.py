"""The demand engine, witnesses, explanations, matchers and masks."""
