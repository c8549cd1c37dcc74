"""Random regular expressions over a small alphabet, with everything that we support."""

from hypothesis import strategies as st

LETTERS = "ab é\n"
ATOMS = ["a", "b", "é", " ", "[ab]", "[^a]", ".", r"\w", r"\s", "(?i:A)", "(?s:.)", "ab"]
ANCHORS = [r"\b", r"\B", "^", "$", r"\Z", "(?m:^)", "(?m:$)", "(?<=a)", "(?<!b)", "(?<=aé)", ""]
QUANTIFIERS = ["*", "+", "?", "*?", "+?", "??", "{2}", "{1,2}", "{0,2}?", "{2,}"]


def _combined(inner):
    return st.one_of(
        st.builds("{}{}".format, inner, inner),
        st.builds("(?:{}|{})".format, inner, inner),
        st.builds("(?:{}){}".format, inner, st.sampled_from(QUANTIFIERS)),
        st.builds("{}(?{}{})".format, inner, st.sampled_from("=!"), inner),
        st.builds("(?{}{}){}".format, st.sampled_from("=!"), inner, inner),
    )


regexes = st.recursive(st.sampled_from(ATOMS * 3 + ANCHORS), _combined, max_leaves=6)
