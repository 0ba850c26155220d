"""Products, quantities and discounts."""

from typing import Annotated

from pydantic import Field

from silo_core import ToolError, tool

from ..state import Approval, Opportunity, State, discount_limit
from .support import Page, deal_view, find, log, matches, new_id, open_deal, paged

Percent = Annotated[int, Field(ge=0, le=40)]


@tool(read_only=True)
def list_products(state: State, query: str = "", page: Page = 1) -> dict[str, object]:
    """Search the price list by name. Retired products can no longer be added to a deal."""
    return paged(state, (product for product in state.products.values() if matches(query, product.name)), page)


@tool
def set_line_item(
    state: State, opportunity_id: str, product_id: str, quantity: Annotated[int, Field(ge=0)]
) -> dict[str, object]:
    """Set how many of a product an open deal includes. A quantity of 0 removes the product."""
    deal, product = open_deal(state, opportunity_id), find(state.products, product_id, "product")
    if quantity and product.retired:
        raise ToolError("not_allowed", f"{product.name} is retired.")
    if quantity:
        deal.items[product.id] = quantity
    else:
        deal.items.pop(product.id, None)
    log(state, deal.id, f"Quantity of {product.id} is {quantity}")
    return deal_view(state, deal)


@tool
def set_discount(state: State, opportunity_id: str, percent: Percent) -> dict[str, object]:
    """Set the discount on the whole of an open deal. Above 10%, it needs an approval that is in date."""
    deal = open_deal(state, opportunity_id)
    require_approved(state, deal, percent)
    deal.discount_percent = percent
    log(state, deal.id, f"Discount is {percent}%")
    return deal_view(state, deal)


@tool
def request_discount_approval(state: State, opportunity_id: str, percent: Percent) -> Approval:
    """Ask the territory's manager to approve a discount. An answer takes a few days."""
    deal = open_deal(state, opportunity_id)
    if percent <= discount_limit(state, deal):
        raise ToolError("invalid_state", f"{deal.id} may have {percent}% already.")
    for other in state.approvals.values():
        if other.opportunity_id == deal.id and other.status == "pending":
            raise ToolError("conflict", f"{other.id}, for {other.percent}%, is still waiting for an answer.")
    approval = Approval(id=new_id(state, "APR"), opportunity_id=deal.id, percent=percent)
    state.approvals[approval.id] = approval
    log(state, approval.id, f"Requested {percent}% on {deal.id}")
    return approval


def require_approved(state: State, deal: Opportunity, percent: int) -> None:
    limit = discount_limit(state, deal)
    if percent > limit:
        raise ToolError("limit_exceeded", f"{deal.id} may have at most {limit}% today. See its approvals.")
