import pytest
from kafka_broker import Broker

import hitherto


@pytest.fixture
def db():
    with hitherto.connect(conf={"spark.sql.session.timeZone": "UTC"}) as connection:
        yield connection


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running
