import itertools

import pytest

from oqa.kbs.ahead import read_ahead


def test_items_come_in_order_and_an_error_in_its_turn():
    items = read_ahead((6 // number for number in (1, 2, 3, 0, 6)), depth=4)
    assert list(itertools.islice(items, 3)) == [6, 3, 2]
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_an_endless_supply_is_read_only_a_little_ahead():
    numbers = itertools.count(1)
    items = read_ahead(numbers, depth=3)
    assert next(items) == 1
    items.close()
    assert next(numbers) <= 5
