"""Correlation matrices in software export and publication layouts."""

import numpy as np
import pandas as pd
import pytest
from support import assert_close

from surveyfa import SurveyError, read

R = np.array([[1, 0.45, -0.3], [0.45, 1, 0.2], [-0.3, 0.2, 1]])
NAMES = ["E", "N", "O"]
MATRIX_LAYOUTS = {
    "whole": ",E,N,O\nE,1,.45,-.3\nN,.45,1,.2\nO,-.3,.2,1",
    "header only": "E,N,O\n1,.45,-.3\n.45,1,.2\n-.3,.2,1",
    "no corner": "E N O\nE 1 .45 -.3\nN .45 1 .2\nO -.3 .2 1",
    "names only": "E,1\nN,.45,1\nO,-.3,.2,1",
    "names, no diagonal": "E\nN,.45\nO,-.3,.2",
    "upper": ";E;N;O\nE;1;0,45;-0,3\nN;;1;0,2\nO;;;1",
    "zeros above": ",E,N,O\nE,1,0,0\nN,.45,1,0\nO,-.3,.2,1",
    "other order": ",O,E,N\nE,-.3,1,.45\nN,.2,.45,1\nO,1,-.3,.2",
    "paper": "Table 1\nVariable,M,SD,1,2\n1. E,3.2,1.1,—\n2. N,2.9,0.8,.45**,—\n"
    "3. O,4,1,−.30*,.20\nNote. N = 200.",
    "statistics below": ",E,N,O\nE,(.81)\nN,.45,(.77)\nO,-.3,.2,(.9)\nMean,3.1,2,4\nSD,1,1,1",
}


@pytest.mark.parametrize("name", MATRIX_LAYOUTS)
def test_matrix_layouts_are_parsed(name, write_file):
    responses = read(write_file(MATRIX_LAYOUTS[name]), sample_size=200)
    assert_close(responses.matrix, R, 1e-12)
    assert list(responses.matrix) == list(responses.data) == NAMES
    assert responses.data.empty


def test_without_labels(write_file):
    for source in (write_file("1\n.45,1\n-.3,.2,1"), write_file(R.tolist(), "whole.csv"), pd.DataFrame(R)):
        assert_close(read(source, sample_size=200).matrix, R, 1e-12)


def test_items_reverse_and_codebook_apply():
    frame = pd.DataFrame(R, NAMES, NAMES)
    responses = read(frame, sample_size=200, items="O,E", reverse="O", codebook={"E": "Outgoing"})
    assert_close(responses.matrix, [[1, 0.3], [0.3, 1]], 1e-12)
    assert responses.wordings == {"E": "Outgoing", "O": "O"}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("N,.45", "N,.54", "not symmetric: E and N"),
        (".45", "1.45", "'1.45' for E and N"),
        (".45", "", "no correlation for E and N"),
        ("E,1,", "E,.8,", "diagonal for E"),
        ("\nO,-.3,.2,1", "", "not square"),
    ],
)
def test_a_bad_matrix_names_the_cause(old, new, cause, write_file):
    with pytest.raises(SurveyError, match=cause):
        read(write_file(MATRIX_LAYOUTS["whole"].replace(old, new)), sample_size=200)


@pytest.mark.parametrize("name", ["whole", "header only", "upper", "other order", "statistics below"])
def test_matrix_without_sample_size_raises(name, write_file):
    with pytest.raises(SurveyError, match="`sample_size`"):
        read(write_file(MATRIX_LAYOUTS[name]))
