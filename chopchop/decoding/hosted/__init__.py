"""Models behind an OpenAI-compatible endpoint, which give text and no logits."""
