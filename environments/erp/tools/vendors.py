"""Vendors and their quotes."""

from datetime import date
from typing import Annotated

from pydantic import Field

from silo_core import ToolError, tool

from ..state import UNPAID, Quote, State, Vendor, total_cents
from .support import (
    Count,
    Page,
    Positive,
    Search,
    Text,
    View,
    dollars,
    find,
    log,
    matches,
    next_id,
    paged,
    require_not_past,
    view,
)

Email = Annotated[str, Field(pattern=r"^\S+@\S+\.\S+$")]
Terms = Annotated[int, Field(ge=0, le=120, description="Days from an invoice's date until it is due.")]


def show_quote(state: State, quote: Quote) -> View:
    vendor = state.vendors[quote.vendor_id]
    return view(quote, vendorName=vendor.name, vendorOnHold=vendor.hold_reason is not None)


@tool(read_only=True)
def list_vendors(state: State, search: Search = "", on_hold: bool | None = None, page: Page = 1) -> View:
    """Look vendors up. One with a holdReason is on hold."""
    rows = (v for v in state.vendors.values() if matches(search, v.name) and on_hold in (None, bool(v.hold_reason)))
    return paged(state, rows, page)


@tool(read_only=True)
def get_vendor(state: State, vendor_id: str) -> View:
    """Show a vendor, with the total of its unpaid invoices, due or not."""
    vendor = find(state.vendors, vendor_id, "vendor")
    unpaid = (i for i in state.invoices.values() if i.vendor_id == vendor_id and i.status in UNPAID)
    return view(vendor, unpaidCents=sum(total_cents(invoice.lines) for invoice in unpaid))


@tool
def create_vendor(state: State, name: Text, city: Text, email: Email, terms_days: Terms = 30) -> Vendor:
    """Register a new vendor."""
    for other in state.vendors.values():
        if other.name.casefold() == name.strip().casefold():
            raise ToolError("conflict", f"{other.name} is registered already, as {other.id}.")

    vendor = Vendor(id=next_id(state, "VEN"), name=name.strip(), city=city, email=email, terms_days=terms_days)
    state.vendors[vendor.id] = vendor
    log(state, vendor, "Registered")
    return vendor


@tool
def update_vendor(state: State, vendor_id: str, email: Email | None = None, terms_days: Terms | None = None) -> Vendor:
    """Change a vendor's email or payment terms. New terms apply to its unpaid invoices too."""
    vendor = find(state.vendors, vendor_id, "vendor")
    if email is None and terms_days is None:
        raise ToolError("invalid_input", "Give email, termsDays or both.")

    vendor.email = email or vendor.email
    vendor.terms_days = vendor.terms_days if terms_days is None else terms_days
    log(state, vendor, f"Email set to {vendor.email}, and terms to {vendor.terms_days} days")
    return vendor


@tool
def hold_vendor(state: State, vendor_id: str, reason: Text) -> Vendor:
    """Stop new orders and all payments to a vendor. Its open orders stay open."""
    vendor = find(state.vendors, vendor_id, "vendor")
    if vendor.hold_reason:
        raise ToolError("invalid_state", f"{vendor.name} is on hold already: {vendor.hold_reason}")

    vendor.hold_reason = reason
    log(state, vendor, f"Put on hold: {reason}")
    return vendor


@tool
def release_vendor(state: State, vendor_id: str) -> Vendor:
    """Lift the hold on a vendor."""
    vendor = find(state.vendors, vendor_id, "vendor")
    if not vendor.hold_reason:
        raise ToolError("invalid_state", f"{vendor.name} is not on hold.")

    vendor.hold_reason = None
    log(state, vendor, "Released")
    return vendor


@tool(read_only=True)
def list_quotes(state: State, item_id: str | None = None, vendor_id: str | None = None, page: Page = 1) -> View:
    """Show vendors' prices, minimum quantities and lead times in calendar days. Expired quotes are listed too."""
    rows = (q for q in state.quotes.values() if item_id in (None, q.item_id) and vendor_id in (None, q.vendor_id))
    return paged(state, rows, page, show_quote)


@tool
def record_quote(
    state: State,
    vendor_id: str,
    item_id: str,
    unit_price_cents: Positive,
    lead_days: Annotated[Count, Field(le=365)],
    valid_until: date,
    min_quantity: Positive = 1,
) -> Quote:
    """Record a price that a vendor has offered. It replaces that vendor's earlier quote for the item."""
    find(state.vendors, vendor_id, "vendor")
    find(state.items, item_id, "item")
    require_not_past(state, valid_until)

    earlier = (q.id for q in state.quotes.values() if (q.vendor_id, q.item_id) == (vendor_id, item_id))
    quote = Quote(
        id=next(earlier, None) or next_id(state, "QUO"),
        vendor_id=vendor_id,
        item_id=item_id,
        unit_price_cents=unit_price_cents,
        min_quantity=min_quantity,
        lead_days=lead_days,
        valid_until=valid_until,
    )
    state.quotes[quote.id] = quote
    log(state, quote, f"Quoted at {dollars(unit_price_cents)}")
    return quote
