"""The CRM's world, and the definitions that its tools and verifiers share. Rows hold facts; totals are derived."""

from datetime import date
from typing import Literal

from silo_core import CamelModel, Table

Role = Literal["rep", "manager"]
Industry = Literal["food", "pharma", "logistics", "retail"]
LeadSource = Literal["web", "event", "referral"]
LeadStatus = Literal["new", "qualified", "disqualified", "converted"]
DisqualifyReason = Literal["duplicate", "no_budget", "no_response", "poor_fit"]
Stage = Literal["discovery", "proposal", "negotiation", "won", "lost"]
LossReason = Literal["competitor", "price", "no_decision"]
ActivityKind = Literal["call", "email", "meeting", "task"]

WIN_PERCENT: dict[Stage, int] = {"discovery": 20, "proposal": 50, "negotiation": 80, "won": 100, "lost": 0}
FREE_DISCOUNT_PERCENT = 10


class Territory(CamelModel):
    id: str
    name: str
    countries: list[str]


class User(CamelModel):
    id: str
    name: str
    role: Role
    territory_id: str
    active: bool = True


class Quota(CamelModel):
    id: str
    user_id: str
    quarter: str
    amount_cents: int


class Lead(CamelModel):
    id: str
    name: str
    title: str
    company: str
    email: str
    country: str
    source: LeadSource
    created_date: date
    status: LeadStatus = "new"
    owner_id: str | None = None
    disqualify_reason: DisqualifyReason | None = None

    @property
    def is_open(self) -> bool:
        return self.status in ("new", "qualified")


class Account(CamelModel):
    id: str
    name: str
    domain: str
    country: str
    industry: Industry
    owner_id: str
    created_date: date
    credit_hold: bool = False


class Contact(CamelModel):
    id: str
    account_id: str
    name: str
    title: str
    email: str
    has_left: bool = False
    opted_out: bool = False


class Product(CamelModel):
    id: str
    name: str
    price_cents: int
    retired: bool = False


class Opportunity(CamelModel):
    id: str
    account_id: str
    name: str
    owner_id: str
    close_date: date  # Expected while the deal is open, and actual once it is closed.
    stage: Stage = "discovery"
    contact_id: str | None = None
    items: dict[str, int]  # Quantities, by product id.
    discount_percent: int = 0
    loss_reason: LossReason | None = None

    @property
    def is_open(self) -> bool:
        return self.stage not in ("won", "lost")


class Approval(CamelModel):
    """A manager's consent to a discount of up to `percent` on one deal."""

    id: str
    opportunity_id: str
    percent: int
    status: Literal["pending", "approved", "rejected"] = "pending"
    valid_until: date | None = None

    def holds_on(self, day: date) -> bool:
        return self.status == "approved" and self.valid_until is not None and day <= self.valid_until


class Activity(CamelModel):
    """A call, email or meeting that happened on `day`, or a task that is due then."""

    id: str
    kind: ActivityKind
    subject: str
    related_id: str  # A lead, an account or an opportunity.
    owner_id: str
    contact_id: str | None = None
    day: date
    done: bool


class LogEntry(CamelModel):
    id: str
    day: date
    record_id: str
    change: str


class State(CamelModel):
    now: date
    territories: Table[Territory]
    users: Table[User]
    quotas: Table[Quota]
    leads: Table[Lead]
    accounts: Table[Account]
    contacts: Table[Contact]
    products: Table[Product]
    opportunities: Table[Opportunity]
    approvals: Table[Approval]
    activities: Table[Activity]
    audit_log: Table[LogEntry]
    last_ids: dict[str, int]  # The last number given out, by id prefix.


class Forecast(CamelModel):
    quota_cents: int
    won_cents: int
    negotiation_cents: int
    open_cents: int
    weighted_cents: int


def quarter_of(day: date) -> str:
    return f"{day.year}-Q{(day.month + 2) // 3}"


def covers(state: State, user: User, country: str) -> bool:
    return country in state.territories[user.territory_id].countries


def active_reps(state: State, country: str) -> list[str]:
    return [
        user.id for user in state.users.values() if user.active and user.role == "rep" and covers(state, user, country)
    ]


def open_work(state: State, user_id: str) -> dict[str, list[str]]:
    """The ids of all that a user still answers for, by table."""
    return {
        "accounts": [account.id for account in state.accounts.values() if account.owner_id == user_id],
        "opportunities": [
            deal.id for deal in state.opportunities.values() if deal.owner_id == user_id and deal.is_open
        ],
        "leads": [lead.id for lead in state.leads.values() if lead.owner_id == user_id and lead.is_open],
        "activities": [task.id for task in state.activities.values() if task.owner_id == user_id and not task.done],
    }


def last_touch(state: State, record_id: str) -> date | None:
    """The day of the latest call, email or meeting about a record. A task is only a plan, so it does not count."""
    days = [each.day for each in state.activities.values() if each.related_id == record_id and each.kind != "task"]
    return max(days, default=None)


def amount_cents(state: State, deal: Opportunity) -> int:
    """A deal's value after discount. Prices are whole euros, so nothing is lost to rounding."""
    list_price = sum(state.products[product_id].price_cents * quantity for product_id, quantity in deal.items.items())
    return list_price * (100 - deal.discount_percent) // 100


def discount_limit(state: State, deal: Opportunity) -> int:
    """The largest discount that a deal may have today."""
    in_date = [
        approval.percent
        for approval in state.approvals.values()
        if approval.opportunity_id == deal.id and approval.holds_on(state.now)
    ]
    return max([FREE_DISCOUNT_PERCENT, *in_date])


def forecast(state: State, quarter: str, user_ids: list[str]) -> Forecast:
    quotas = [quota for quota in state.quotas.values() if quota.user_id in user_ids and quota.quarter == quarter]
    by_stage = dict.fromkeys(WIN_PERCENT, 0)
    for deal in state.opportunities.values():
        if deal.owner_id in user_ids and quarter_of(deal.close_date) == quarter:
            by_stage[deal.stage] += amount_cents(state, deal)
    return Forecast(
        quota_cents=sum(quota.amount_cents for quota in quotas),
        won_cents=by_stage["won"],
        negotiation_cents=by_stage["negotiation"],
        open_cents=by_stage["discovery"] + by_stage["proposal"] + by_stage["negotiation"],
        weighted_cents=sum(cents * WIN_PERCENT[stage] for stage, cents in by_stage.items()) // 100,
    )
