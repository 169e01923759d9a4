from contextlib import contextmanager

import pytest

from textsiege.core.errors import UsageError


@contextmanager
def refused(code, *named):
    """Expect a usage error with this code, whose message has each of the user's own values."""
    with pytest.raises(UsageError) as caught:
        yield caught
    assert caught.value.code == code, f"{caught.value.code}: {caught.value}"
    for value in named:
        assert str(value) in str(caught.value)
