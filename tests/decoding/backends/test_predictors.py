"""The predictors against transformers' own forward pass, without any cache."""

import random

import numpy as np
import pytest
import torch
import transformers

from chopchop.decoding.backends.hugging_face import TransformersModel
from chopchop.decoding.backends.predictors import BatchedPredictor, Network, PlainPredictor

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
    "gpt_neox": SIZES,
    "mamba": {"vocab_size": 50, "hidden_size": 16, "num_hidden_layers": 1, "state_size": 4},
    "lfm2": SIZES | {"layer_types": ["conv", "full_attention"]},
    "phi3": SIZES
    | {
        "pad_token_id": 0,
        "max_position_embeddings": 256,
        "original_max_position_embeddings": 20,
        "rope_scaling": {"type": "longrope", "short_factor": [1.0] * 4, "long_factor": [5.0] * 4},
    },
}
PLAIN = {"mamba", "lfm2", "phi3"}


def tiny(kind):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, bos_token_id=1, eos_token_id=2, **TINY[kind])
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def uncached(network, tokens):
    with torch.inference_mode():
        return network(torch.tensor([tokens]), use_cache=False).logits[0, -1].numpy()


def rounds(seed, count):
    """Batches in which sequences grow, jump, back up, split, repeat, leave and join."""
    rng = random.Random(seed)
    shared = rng.choices(range(3, 50), k=35)
    batch = []
    for _ in range(count):
        grown = []
        for tokens in batch:
            match rng.choice("gggggjbsrl"):
                case "g":
                    grown.append([*tokens, rng.randrange(3, 50)])
                case "j":
                    grown.append([*tokens, *rng.choices(range(3, 50), k=rng.randrange(2, 6))])
                case "b":
                    grown.append(tokens[: max(1, len(tokens) - rng.randrange(16))])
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
    predict = TransformersModel(network, tokenizer).predictor()
    assert isinstance(predict, PlainPredictor if kind in PLAIN else BatchedPredictor)
    for batch in rounds(kind, 40 if kind == "llama" else 10):
        expected = [uncached(network, tokens) for tokens in batch]
        np.testing.assert_allclose(predict(batch), expected, atol=5e-4)


def test_long_rope_changes_its_frequencies_as_a_sequence_grows_past_the_short_length():
    network, tokens = tiny("phi3"), random.Random(0).choices(range(50), k=23)
    predict = PlainPredictor(Network(network))
    for length in range(18, 24):
        batch = [tokens[:length], tokens[-5:]]
        expected = [uncached(network, row) for row in batch]
        np.testing.assert_allclose(predict(batch), expected, atol=5e-4)


def shapes_at(layer):
    shapes = []
    layer.register_forward_hook(lambda _, inputs, output: shapes.append(tuple(output.shape[:2])))
    return shapes


def test_rows_share_passes_and_starts_and_only_new_tokens_are_computed(tokenizer):
    network = tiny("llama")
    predict = TransformersModel(network, tokenizer).predictor()
    passes = shapes_at(network.get_input_embeddings())

    def computed(*rows):
        passes.clear()
        predict(rows)
        return passes

    shared = [7] * 48
    first, second = [*shared, 1], [*shared, 2, 2]
    assert computed(first, second, second) == [(1, 49), (1, 2)]
    assert computed([*first, 3], [*second, 3]) == [(2, 1)]
    assert computed([*second, 3, 4], [*first, 3, 4]) == [(2, 1)]
    assert computed([*first, 9], [*second, 3, 4, 5]) == [(2, 1)]  # One backs up.
    assert computed([*shared, 9, 9], [*second, 3, 4, 5, 6]) == [(2, 2)]  # Another takes its place.
    assert computed([*shared, 9, 9, 9], [8] * 40) == [(1, 40), (1, 1)]  # A long prompt joins.


@pytest.mark.parametrize("kind", ["llama", "phi3"])
def test_logits_are_computed_for_the_last_position_alone(kind, tokenizer):
    network = tiny(kind)
    predict = TransformersModel(network, tokenizer).predictor()
    shapes = shapes_at(network.get_output_embeddings())
    predict([[5] * 30, [6] * 25])
    assert {positions for _, positions in shapes} == {1}


def test_a_failed_pass_leaves_no_half_written_cache(tokenizer):
    network = tiny("llama")
    predict = TransformersModel(network, tokenizer).predictor()
    predict([[3, 4]])
    hook = network.model.layers[1].register_forward_pre_hook(lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        predict([[3, 4, 5]])
    hook.remove()
    np.testing.assert_allclose(predict([[3, 4, 5]])[0], uncached(network, [3, 4, 5]), atol=5e-4)
