import pytest
from connect_server import Server
from kafka_broker import Broker


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("allowed")


@pytest.fixture(scope="module")
def server(tmp_path_factory, folder):
    with Server("--warehouse", tmp_path_factory.mktemp("warehouse"), "--allow-dir", folder) as running:
        yield running
