import pytest

from silo_core.jsondata.patch import Change
from silo_core.jsondata.patterns import Paths
from silo_core.world.comparing import rows_touched

WORLD = {
    "shop": {"orders": [{"order_id": "O1"}], "staff": {"S1": {"name": "Ada"}}},
    "inboxes": {"ada": [{"text": "Hi"}], "bo": [{"text": "Ho"}]},
    "orders": {"O1": {"lines": [{"sku": 1}], "payments": [{"sum": 2}]}},
}


@pytest.mark.parametrize(
    ("path", "row"),
    [
        ("/shop/orders/0/status", ("/shop/orders", "0")),
        ("/shop/staff/S1/name", ("/shop/staff", "S1")),
        ("/inboxes/ada/0/text", ("/inboxes", "ada")),
        ("/orders/O1/lines/0/sku", ("/orders", "O1")),
        ("/count", ("/count",)),
    ],
)
def test_a_change_belongs_to_the_row_of_its_outermost_collection(path, row):
    assert rows_touched([Change("replace", path, 1)], Paths([]), WORLD) == {row}
