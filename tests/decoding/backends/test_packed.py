"""The predictors against transformers' own forward pass, without any cache."""

import random
import threading

import numpy as np
import pytest
import torch
import transformers

from chopchop.decoding.backends.hugging_face import PlainPredictor, TransformersModel
from chopchop.decoding.backends.packed import BLOCK, HEADROOM, PackedPredictor

SIZES = {
    "vocab_size": 50,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "initializer_range": 0.3,
}
TINY = {
    "llama": SIZES,
    "qwen3": SIZES | {"head_dim": 8},
    "mistral": SIZES | {"sliding_window": 7},
    "gemma3_text": SIZES
    | {"head_dim": 8, "sliding_window": 7, "layer_types": ["sliding_attention", "full_attention"]},
    "gemma2": SIZES | {"head_dim": 8, "sliding_window": 7},
    "gpt2": {"vocab_size": 50, "n_embd": 32, "n_layer": 2, "n_head": 4, "initializer_range": 0.3},
    "bloom": {"vocab_size": 50, "hidden_size": 32, "n_layer": 2, "n_head": 4},
    "mamba": {"vocab_size": 50, "hidden_size": 16, "num_hidden_layers": 1, "state_size": 4},
}
PLAIN = {"gemma2", "bloom", "mamba"}


def tiny(kind):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, bos_token_id=1, eos_token_id=2, **TINY[kind])
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def uncached(network, tokens):
    with torch.inference_mode():
        return network(torch.tensor([tokens]), use_cache=False).logits[0, -1].numpy()


def rounds(seed, count):
    """Batches in which sequences grow, back up, split, repeat, leave and join."""
    rng = random.Random(seed)
    shared = rng.choices(range(3, 50), k=2 * BLOCK + 3)
    batch = []
    for _ in range(count):
        grown = []
        for tokens in batch:
            match rng.choice("ggggggbsrl"):
                case "g":
                    grown.append([*tokens, rng.randrange(3, 50)])
                case "b":
                    grown.append(tokens[: max(1, len(tokens) - rng.randrange(BLOCK))])
                case "s":
                    grown += [[*tokens, 3], [*tokens, 4]]
                case "r":
                    grown += [[*tokens, 5], [*tokens, 5]]
        while len(grown) < 3:
            grown.append(shared[: rng.randrange(60)] + rng.choices(range(3, 50), k=3))
        rng.shuffle(grown)
        yield (batch := grown[:5])


@pytest.mark.parametrize("kind", TINY)
def test_cached_logits_are_those_of_a_whole_pass(kind, tokenizer):
    network = tiny(kind)
    attention = network.config._attn_implementation
    predict = TransformersModel(network, tokenizer).predictor()
    assert isinstance(predict, PlainPredictor if kind in PLAIN else PackedPredictor)
    for batch in rounds(kind, 40 if kind == "llama" else 10):
        expected = [uncached(network, tokens) for tokens in batch]
        np.testing.assert_allclose(predict(batch), expected, atol=5e-4)
    assert network.config._attn_implementation == attention


def test_a_buffer_grows_past_its_headroom():
    network = tiny("llama")
    predict = PackedPredictor(network, threading.Lock())
    tokens = random.Random(0).choices(range(50), k=HEADROOM + 5)
    for length in range(1, len(tokens) + 1):
        logits = predict([tokens[:length]])
    np.testing.assert_allclose(logits[0], uncached(network, tokens), atol=5e-4)


def test_only_new_tokens_are_computed():
    network, computed = tiny("llama"), []
    network.get_input_embeddings().register_forward_hook(
        lambda layer, inputs, output: computed.append(inputs[0].numel())
    )
    predict = PackedPredictor(network, threading.Lock())
    shared = [7] * (3 * BLOCK)
    first, second = [*shared, 1], [*shared, 2]
    predict([first, second, second])
    predict([[*first, 3], [*second, 3]])
    predict([[*first, 3, 4], [*second, 3, 4]])
    predict([[*first, 3], [*second, 3, 4, 5]])  # One backs up.
    predict([[*shared, 9, 9], [*second, 3, 4, 5, 6]])  # A new row takes its place.
    assert computed == [len(shared) + 2, 2, 2, 2, 3]
