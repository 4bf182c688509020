"""What the quick, integration and long tests share."""

import time

import pytest

import hitherto


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def error_from(action):
    with pytest.raises(hitherto.Error) as caught:
        action()
    return caught.value


def refusal(db, sql):
    return error_from(lambda: db.sql(sql).fetchall())
