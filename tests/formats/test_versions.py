import pytest

from nullband import NullbandError
from nullband.core.formats import Format

STEPS = Format(migrations=(lambda old: {"b": old["a"]}, lambda old: {"c": old["b"]}))


@pytest.mark.parametrize(("version", "key"), [(1, "a"), (2, "b"), (3, "c")])
def test_each_version_passes_through_the_migrations_after_it(version, key):
    assert STEPS.upgrade({key: 7}, STEPS.known(version, "file")) == {"c": 7}


@pytest.mark.parametrize("version", [4, 0, "1", True, None])
def test_an_unknown_version_is_refused(version):
    with pytest.raises(NullbandError, match=r"file has format .*Upgrade nullband"):
        STEPS.known(version, "file")
