import pytest

import hitherto


@pytest.fixture
def db():
    with hitherto.connect(conf={"spark.sql.session.timeZone": "UTC"}) as connection:
        yield connection
