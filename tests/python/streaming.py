"""What the tests of streams share."""

import contextlib

import pytest

import hitherto


class Collected:
    """A sink that keeps its batches."""

    def __init__(self):
        self.batches = []

    def __call__(self, batch):
        self.batches.append(batch)

    def tuples_by_batch(self):
        return [[tuple(row.values()) for row in batch.to_pylist()] for batch in self.batches]

    def tuples(self):
        return [row for batch in self.tuples_by_batch() for row in batch]

    def column(self, name):
        return [value for batch in self.batches for value in batch[name].to_pylist()]


@contextlib.contextmanager
def refused(error_class, words=None):
    with pytest.raises(hitherto.Error, match=words) as caught:
        yield caught
    assert caught.value.error_class == error_class, caught.value
