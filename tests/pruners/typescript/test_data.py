"""Model-written programs, with the verdicts that `tsc --strict` gave them.

Every ill-typed one is refused, and every well-typed one is accepted but for those named here. These
are the figures of docs/typescript.md. A "wide" program is outside the core, and may go either way.
"""

import json

import pytest

REFUSED = {
    *("cc-014", "cc-056", "cc-065", "cc-075", "cc-096"),
    "mo-1806",
    "mbpp_71_comb_sort/codellama_CodeLlama-34b-Instruct-hf",
    "mbpp_97_frequency_lists/google_gemma-2-2b-it",
    "mbpp_100_next_smallest_palindrome/Qwen_Qwen2.5-32B-Instruct",
    "mbpp_408_k_smallest_pairs/Qwen_Qwen2.5-32B-Instruct",
    "mbpp_410_min_val/deepseek-ai_deepseek-coder-33b-instruct",
    "mbpp_418_Find_Max/google_gemma-2-9b-it",
    "mbpp_422_find_Average_Of_Cube/codellama_CodeLlama-34b-Instruct-hf",
    "mbpp_805_max_sum_list/codellama_CodeLlama-34b-Instruct-hf",
    "HumanEval_111_histogram/deepseek-ai_deepseek-coder-33b-instruct",
    "HumanEval_115_max_fill/google_gemma-2-2b-it",
    "HumanEval_132_is_nested/codellama_CodeLlama-34b-Instruct-hf",
    "HumanEval_154_cycpattern_check/codellama_CodeLlama-34b-Instruct-hf",
    "HumanEval_160_do_algebra/google_gemma-2-9b-it",
}

SETS = {  # Accepted, well-typed and ill-typed programs, and the stride of the quick sample.
    "typescript_tasks/solutions": (825, 838, 91, 3),
    "typescript_core/model_outputs": (1399, 1400, 325, 30),
    "typescript_core/near_misses": (161, 161, 1351, 30),
    "typescript_core/corner_cases": (47, 52, 76, 1),
}


def programs(data, name):
    return list(map(json.loads, (data / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()))


def misjudged(typed, rows):
    return [
        row["id"]
        for row in rows
        if not (row["tsc_ok"] and row.get("tier") == "wide")
        and typed.accepts(row["code"]) != (row["tsc_ok"] and row["id"] not in REFUSED)
    ]


@pytest.mark.parametrize("name", SETS)
def test_the_figures_of_each_set_and_a_sample_of_it(typed, data, name):
    rows, (*figures, stride) = programs(data, name), SETS[name]
    good = {row["id"] for row in rows if row["tsc_ok"] and row.get("tier") != "wide"}
    assert [len(good - REFUSED), len(good), sum(not row["tsc_ok"] for row in rows)] == figures
    assert misjudged(typed, rows[::stride] + [row for row in rows if row["id"] in REFUSED]) == []


@pytest.mark.large
@pytest.mark.parametrize("name", SETS)
def test_the_whole_of_each_set(typed, data, name):
    assert misjudged(typed, programs(data, name)) == []
