from tests.compatibility.surface import PINNED, surface


def test_the_public_api_is_what_was_promised():
    """A line may be added, never changed or removed. To add: python -m tests.compatibility.surface"""
    assert surface().splitlines() == PINNED.read_text().splitlines()
