"""A task can name only the verifiers listed here."""

from silo_core import Verifier

from ..state import State
from . import accounts, deals, leads, refusals, team

verifiers: list[Verifier[State]] = [
    leads.ageing_leads_counted,
    leads.lead_converted,
    leads.leads_routed,
    accounts.opt_out_recorded,
    accounts.accounts_merged,
    accounts.contact_replaced,
    deals.call_followed_up,
    deals.deal_won,
    deals.pipeline_cleaned,
    team.quota_gap_found,
    team.work_handed_over,
    refusals.win_refused,
    refusals.discount_refused,
]
