"""DataFrame calls through the real PySpark client give what a classic session of Spark gave."""

import pytest
from dataframe_cases import answer, names_for, read_cases


@pytest.fixture(scope="module")
def names(server):
    return names_for(server.session())


@pytest.mark.parametrize(("code", "expected"), read_cases(), ids=[code[:60] for code, _ in read_cases()])
def test_call(names, code, expected):
    assert answer(names, code) == expected
