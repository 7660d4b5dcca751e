"""`check --labels`: the outcomes come from a second table, by id."""

import pytest

SCORES = "case_id,probability\na,0.9\nd,0.4\nb,0.2\nc,0.8\n"


@pytest.fixture
def check(tmp_path, nullband):
    def run(labels, *words, scores=SCORES, **options):
        (tmp_path / "scores.csv").write_text(scores)
        (tmp_path / "labels.csv").write_text(labels)
        files = (tmp_path / "scores.csv", "--labels", tmp_path / "labels.csv")
        return nullband("check", *files, "--json", *words, **options)

    return run


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        ("id,label\nc,no\nb,no\n a ,yes\n", ()),
        ("id;note;gold\nc;;no\nb;x;no\na;;yes\nd;;\na;;YES\n", ()),
        ("case_id,ana,bo\nc,no,yes\nb,no,no\na,yes,yes\n", ("--outcome", "ana", "--id", "case_id")),
    ],
)
def test_labels_are_matched_by_id_and_not_by_order(check, labels, words):
    found = check(labels, *words).json
    assert (found["n"], found["agreement"], found["lost"]) == (3, pytest.approx(2 / 3), 1)


def test_labels_of_other_cases_are_counted(check):
    assert '1 label whose id is not in scores.csv ("z")' in check("id,label\na,yes\nz,no\n").err


@pytest.mark.parametrize(
    ("labels", "problem"),
    [
        ("id,label\na,yes\nb,no\na,no\n", 'rows 2, 4: two different labels for "a"'),
        ("id,label\n1,yes\n2,no\n", "none of the ids of scores.csv"),
        ("id,label\na,yes\n,no\n", "row 3: the label has no id"),
        ("id,ana,bo\na,yes,no\n", "--outcome"),
        ("id,label\na,\n", "is empty"),
    ],
)
def test_a_slip_in_the_labels_is_named(check, labels, problem):
    assert problem in check(labels, status=2).err


def test_no_output_overwrites_the_labels(check, tmp_path):
    (labels := tmp_path / "labels.json").write_text('[{"id": "a", "label": "yes"}]')
    assert "itself" in check("", "--labels", labels, "--policy", labels, status=2).err
