"""The shop as an environment of Tables and pydantic models."""

from pydantic import BaseModel

from silo_core import BoundTool, Check, Data, Table, check, tool, verifier
from silo_core import bind_tools as bind

from .shop_rules import ORDER


class Address(BaseModel):
    address1: str
    address2: str
    city: str
    country: str
    state: str
    zip: str


class User(BaseModel):
    name: dict[str, str]
    address: Address
    email: str
    payment_methods: dict[str, dict[str, str | float]]
    orders: list[str]


class Item(BaseModel):
    name: str
    product_id: str
    item_id: str
    price: float
    options: dict[str, str]


class Payment(BaseModel):
    transaction_type: str
    amount: float
    payment_method_id: str


class Order(BaseModel):
    order_id: str
    user_id: str
    address: Address
    items: list[Item]
    fulfillments: list[dict[str, list[str]]]
    status: str
    payment_history: list[Payment]


class Variant(BaseModel):
    item_id: str
    options: dict[str, str]
    available: bool
    price: float


class Product(BaseModel):
    name: str
    product_id: str
    variants: dict[str, Variant]


class State(BaseModel):
    users: Table[User]
    orders: Table[Order]
    products: Table[Product]


data = Data(__file__)


def create_state() -> State:
    users, orders = data.table("users", User), data.table("orders", Order)
    return State(users=users, orders=orders, products=data.table("products", Product))


@tool
def get_order(state: State, order_id: str) -> Order:
    return state.orders[order_id]


@tool
def get_user(state: State, user_id: str) -> User:
    return state.users[user_id]


@tool
def set_city(state: State, user_id: str, city: str) -> User:
    state.users[user_id].address.city = city
    return state.users[user_id]


@tool
def cancel_order(state: State, order_id: str) -> Order:
    order = state.orders[order_id]
    order.status = "cancelled"
    order.payment_history.append(order.payment_history[0].model_copy(update={"transaction_type": "refund"}))
    return order


def bind_tools(state: State) -> list[BoundTool]:
    return bind(state, [get_order, get_user, set_city, cancel_order])


@verifier(id="V")
def cancelled(final: State, initial: State) -> list[Check]:
    order = final.orders[ORDER]
    return [
        check("Cancelled", order.status == "cancelled"),
        check("Refunded", len(order.payment_history) == 2),
        check("Moved", final.users[order.user_id].address.city == "Elsewhere"),
    ]


verifiers = [cancelled]
