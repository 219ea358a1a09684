from hypothesis import given, settings
from hypothesis import strategies as st
from report.made_up import fit, report

from evalspec.presentation.labels import less_shared_terms, told_apart
from evalspec.presentation.prose import pieces
from evalspec.results.common import Note


def test_terms_that_all_models_share_are_dropped():
    labels = ["1", *(f"age + poly(dose, {d}) + admitting_hospital + insurance" for d in (1, 2))]
    assert told_apart(labels, 30) == ["1", "… + poly(dose, 1)", "… + poly(dose, 2)"]


def test_levels_keep_the_words_that_differ():
    labels = [f"admitting_hospital[St {n} General Hospital]" for n in ("Mary", "Luke")]
    assert told_apart([*labels, "age"], 26) == ["…Mary…", "…Luke…", "age"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["aaaaaaaaaaaa", "b", " + ", "_"])).map("".join)))
def test_labels_fit_and_differ_wherever_they_did(labels):
    texts = told_apart(labels, 20)
    assert all(len(text) <= 20 for text in texts)
    assert len(set(texts)) == len(set(labels))


def test_only_a_long_word_may_break_and_only_at_its_joints():
    assert pieces("poly(city_mpg, 2)") == ["poly(city_mpg, 2)"]
    assert pieces("admitting_hospital:AgeGroup") == ["admitting_", "hospital:", "Age", "Group"]


def test_warnings_come_first_and_routine_notes_are_folded():
    notes = [Note(code, f"{code}!") for code in ("names-matched", "reference", "rows-dropped")]
    done = report(fit(notes=tuple(notes), show=("verdict",)))
    for text in (done.to_text().lower(), done.html_fragment("a").lower()):
        assert text.index("rows-dropped!") < text.index("reference!") < text.index("names-matched!")
    assert text.index("reference!") < text.index("<details") < text.index("names-matched!")


def test_a_sum_in_brackets_or_after_another_response_is_not_shared():
    for labels in (["lasso(a + b + c)", "ridge(a + b + d)"], ["y ~ a + b", "log(y) ~ a + b"]):
        assert less_shared_terms(labels) == (labels, "")
    assert less_shared_terms(["a + I(b + c) + d", "a + e + I(b + c)"]) == (
        ["… + d", "… + e"],
        "a + I(b + c)",
    )
