import pytest

from tests.files.conftest import Syndicate


@pytest.fixture
def newsroom_class():
    return Syndicate
