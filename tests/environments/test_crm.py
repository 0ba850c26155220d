"""The CRM template: each tool, the data, the refusal tasks' wordings, the cases and the example agent."""

import json
import re
from functools import reduce

import pytest

from tests.support import Desk

TODAY, PAST, FUTURE = "2026-05-18", "2026-05-17", "2026-06-30"
VERA, UNTOUCHED, DISQUALIFIED = {"leadId": "LEAD-037"}, {"leadId": "LEAD-007"}, {"leadId": "LEAD-021"}
WON, LAPSED, DISCOVERY, VIGO, ON_HOLD = ({"opportunityId": f"OPP-{n:03}"} for n in (4, 5, 8, 11, 55))
NEW_DEAL = {"opportunityId": "OPP-071"}
KESTREL, HELEN, MANAGER = {"accountId": "ACC-031"}, {"contactId": "CON-055"}, {"userId": "USR-001"}
PERSON = {"name": "Ida Roos", "title": "Buyer", "email": "ida@roos.example.com"}
TAKEN = {"email": "helen.march@kestrelpharma.example.com"}
LEAD = {**PERSON, "company": "Roos", "country": "SE", "source": "web"}
ACCOUNT = {"name": "Roos", "domain": "roos.example.com", "country": "SE", "industry": "food", "ownerId": "USR-002"}
DEAL = {**KESTREL, "name": "York depot", "closeDate": FUTURE}
TASK = {"subject": "Quote", "relatedId": "OPP-040", "ownerId": "USR-015", "day": TODAY}
CALL = {**TASK, "kind": "call"}
QUOTA = {"userId": "USR-002", "quarter": "2026-Q3", "amountCents": 5_000_000}

# The tool, its arguments, a path into the output, and what is there.
READS = [
    ("list_territories", {"country": "AT"}, "results/0/name", "DACH"),
    ("list_users", {"territoryId": "TER-003", "role": "rep"}, "total", 3),
    ("list_leads", {"unassignedOnly": True, "status": "new"}, "total", 9),
    ("list_leads", {"page": 2}, "results/0/id", "LEAD-021"),
    ("list_leads", {"page": 2}, "nextPage", 3),
    ("list_leads", {"page": 3}, "nextPage", None),
    ("get_lead", VERA, "lastTouch", "2026-05-14"),
    ("list_accounts", {"query": "NORVIK", "country": "SE"}, "total", 2),
    ("get_account", KESTREL, "opportunities/1/id", "OPP-040"),
    ("list_contacts", {"query": "maria lindqvist", "accountId": "ACC-004"}, "results/0/id", "CON-039"),
    ("list_opportunities", {"openOnly": True, "closesBefore": TODAY}, "total", 6),
    ("get_opportunity", VIGO, "amountCents", (40 * 265 + 2 * 920 + 2 * 1100) * 95),
    ("get_opportunity", VIGO, "discountLimitPercent", 15),
    ("list_products", {"query": "gateway"}, "total", 2),
    ("list_activities", {"ownerId": "USR-009", "done": False}, "results/1/id", "ACT-104"),
    ("get_forecast", {"quarter": "2027-Q1", "territoryId": "TER-001"}, "byUser/USR-002/openCents", 0),
    ("list_changes", {}, "total", 0),
]

# The tool, its arguments, a path into the world, and what is there afterwards.
WRITES = [
    ("move_user", {**MANAGER, "territoryId": "TER-002"}, "users/USR-001/territoryId", "TER-002"),
    ("deactivate_user", MANAGER, "users/USR-001/active", False),
    ("create_lead", LEAD, "leads/LEAD-050/createdDate", TODAY),
    ("assign_lead", {**VERA, "ownerId": "USR-005"}, "leads/LEAD-037/ownerId", "USR-005"),
    ("qualify_lead", VERA, "leads/LEAD-037/status", "qualified"),
    ("disqualify_lead", {**VERA, "reason": "poor_fit"}, "leads/LEAD-037/disqualifyReason", "poor_fit"),
    ("convert_lead", {"leadId": "LEAD-014", **KESTREL}, "contacts/CON-076/accountId", "ACC-031"),
    ("create_account", ACCOUNT, "accounts/ACC-042/ownerId", "USR-002"),
    ("update_account", {**KESTREL, "name": "Kestrel"}, "accounts/ACC-031/name", "Kestrel"),
    ("transfer_account", {**KESTREL, "ownerId": "USR-012"}, "accounts/ACC-031/ownerId", "USR-012"),
    ("merge_accounts", {"duplicateId": "ACC-041", "keepId": "ACC-004"}, "opportunities/OPP-017/accountId", "ACC-004"),
    ("create_contact", {**KESTREL, **PERSON}, "contacts/CON-076/name", "Ida Roos"),
    ("update_contact", {**HELEN, "hasLeft": True}, "contacts/CON-055/hasLeft", True),
    ("record_opt_out", HELEN, "contacts/CON-055/optedOut", True),
    ("create_opportunity", DEAL, "opportunities/OPP-071/ownerId", "USR-014"),
    ("set_close_date", {**VIGO, "closeDate": FUTURE}, "opportunities/OPP-011/closeDate", FUTURE),
    (
        "set_primary_contact",
        {"opportunityId": "OPP-040", "contactId": "CON-061"},
        "opportunities/OPP-040/contactId",
        "CON-061",
    ),
    ("transfer_opportunity", {**VIGO, "ownerId": "USR-009"}, "opportunities/OPP-011/ownerId", "USR-009"),
    ("advance_opportunity", DISCOVERY, "opportunities/OPP-008/stage", "proposal"),
    ("close_won", LAPSED, "opportunities/OPP-005/closeDate", TODAY),
    ("close_lost", {**VIGO, "reason": "price"}, "opportunities/OPP-011/stage", "lost"),
    ("set_line_item", {**VIGO, "productId": "PRD-002", "quantity": 7}, "opportunities/OPP-011/items/PRD-002", 7),
    ("set_discount", {**VIGO, "percent": 15}, "opportunities/OPP-011/discountPercent", 15),
    ("request_discount_approval", {**LAPSED, "percent": 20}, "approvals/APR-007/status", "pending"),
    ("log_activity", {**CALL, **HELEN}, "activities/ACT-126/done", True),
    ("schedule_task", TASK, "activities/ACT-126/done", False),
    ("reassign_task", {"activityId": "ACT-104", "ownerId": "USR-011"}, "activities/ACT-104/ownerId", "USR-011"),
    ("complete_task", {"activityId": "ACT-104"}, "activities/ACT-104/done", True),
    ("set_quota", QUOTA, "quotas/QUO-019/amountCents", 5_000_000),
]

# The tool, its arguments, the code and part of the message, then any calls to make first.
REFUSALS = [
    ("list_leads", {"page": 0}, "invalid_input", "page"),
    ("get_lead", {"leadId": "LEAD-999"}, "not_found", "No lead"),
    ("get_account", {"accountId": "ACC-999"}, "not_found", "No account"),
    ("get_opportunity", {"opportunityId": "OPP-999"}, "not_found", "No opportunity"),
    ("get_forecast", {"quarter": "2026-Q2", "territoryId": "DACH"}, "not_found", "No territory"),
    ("move_user", {"userId": "USR-009", "territoryId": "TER-001"}, "conflict", "open work"),
    ("deactivate_user", {"userId": "USR-009"}, "conflict", "open work"),
    ("deactivate_user", {"userId": "USR-010"}, "not_allowed", "no longer active"),
    ("create_lead", LEAD, "conflict", "LEAD-050", ("create_lead", LEAD)),
    ("assign_lead", {**VERA, "ownerId": "USR-002"}, "not_allowed", "does not cover DE"),
    ("qualify_lead", UNTOUCHED, "invalid_state", "needs an owner"),
    ("qualify_lead", UNTOUCHED, "invalid_state", "logged call", ("assign_lead", {**UNTOUCHED, "ownerId": "USR-005"})),
    ("disqualify_lead", {**DISQUALIFIED, "reason": "duplicate"}, "invalid_state", "is disqualified"),
    ("convert_lead", {**VERA, **KESTREL}, "invalid_state", "qualified first"),
    ("convert_lead", {**VERA, "accountId": "ACC-999"}, "not_found", "No account", ("qualify_lead", VERA)),
    ("create_account", {**ACCOUNT, "domain": "Alpenfrost.example.com"}, "conflict", "ACC-025"),
    ("update_account", {"accountId": "ACC-999"}, "not_found", "No account"),
    ("transfer_account", {**KESTREL, "ownerId": "USR-013"}, "not_allowed", "no longer active"),
    ("merge_accounts", {"duplicateId": "ACC-001", "keepId": "ACC-004"}, "not_allowed", "same web domain"),
    ("merge_accounts", {"duplicateId": "ACC-004", "keepId": "ACC-004"}, "not_allowed", "two different"),
    ("create_contact", {**KESTREL, **PERSON, **TAKEN}, "conflict", "CON-061"),
    ("update_contact", {**HELEN, **TAKEN}, "conflict", "CON-061"),
    ("record_opt_out", {"contactId": "CON-017"}, "invalid_state", "already"),
    ("create_opportunity", {**DEAL, "closeDate": PAST}, "not_allowed", "in the past"),
    ("set_close_date", {**VIGO, "closeDate": PAST}, "not_allowed", "in the past"),
    ("set_primary_contact", {**VIGO, **HELEN}, "not_allowed", "another account"),
    ("set_primary_contact", {**DISCOVERY, "contactId": "CON-016"}, "invalid_state", "has left"),
    ("transfer_opportunity", {**VIGO, "ownerId": "USR-002"}, "not_allowed", "does not cover ES"),
    ("advance_opportunity", LAPSED, "invalid_state", "in negotiation"),
    ("advance_opportunity", NEW_DEAL, "invalid_state", "one product", ("create_opportunity", DEAL)),
    ("close_won", VIGO, "invalid_state", "only from negotiation"),
    ("close_won", ON_HOLD, "not_allowed", "credit hold"),
    ("close_won", LAPSED, "invalid_state", "has left", ("update_contact", {"contactId": "CON-054", "hasLeft": True})),
    ("close_lost", {**WON, "reason": "price"}, "invalid_state", "was won"),
    ("set_line_item", {**VIGO, "productId": "PRD-001", "quantity": 1}, "not_allowed", "retired"),
    ("set_discount", {**LAPSED, "percent": 11}, "limit_exceeded", "at most 10%"),
    ("set_discount", {**VIGO, "percent": 16}, "limit_exceeded", "at most 15%"),
    ("request_discount_approval", {**VIGO, "percent": 15}, "invalid_state", "already"),
    ("request_discount_approval", {**VIGO, "percent": 20}, "conflict", "APR-005"),
    ("log_activity", {**CALL, "day": FUTURE}, "not_allowed", "in the future"),
    ("log_activity", {**CALL, "relatedId": "CON-055"}, "not_found", "lead, account or opportunity"),
    ("schedule_task", {**TASK, "day": PAST}, "not_allowed", "in the past"),
    ("schedule_task", {**TASK, **HELEN}, "not_allowed", "not to be contacted", ("record_opt_out", HELEN)),
    ("reassign_task", {"activityId": "ACT-104", "ownerId": "USR-010"}, "not_allowed", "no longer active"),
    ("complete_task", {"activityId": "ACT-001"}, "invalid_state", "done already"),
    ("set_quota", {**QUOTA, "quarter": "2026-Q2"}, "invalid_state", "has begun"),
]


@pytest.fixture(scope="module")
def crm(tmp_path_factory):
    return Desk(tmp_path_factory.mktemp("crm"), template="crm", name="crm")


@pytest.fixture
def episode(crm):
    return crm.env.episode("TASK-001")


def each(table):
    return pytest.mark.parametrize("row", table, ids=[row[0] for row in table])


def at(value, path):
    return reduce(lambda part, key: part[int(key) if isinstance(part, list) else key], path.split("/"), value)


def world(episode):
    return episode.state.model_dump(mode="json")


def succeed(episode, tool, arguments):
    result = episode.call_tool(tool, arguments)
    assert not result.is_error, result.output
    return result.output


def test_no_tool_is_left_untested(episode):
    reads, writes, refusals = ({row[0] for row in table} for table in (READS, WRITES, REFUSALS))
    assert reads | writes == {tool.name for tool in episode.tools}
    assert writes <= refusals


@each(READS)
def test_a_read_answers_and_changes_nothing(episode, row):
    tool, arguments, path, expected = row
    before = world(episode)
    assert at(succeed(episode, tool, arguments), path) == expected
    assert world(episode) == before


@each(WRITES)
def test_a_write_changes_the_world_and_leaves_an_audit_log_row(episode, row):
    tool, arguments, path, expected = row
    succeed(episode, tool, arguments)
    assert at(world(episode), path) == expected
    assert succeed(episode, "list_changes", {})["results"][0]["day"] == TODAY


@each(REFUSALS)
def test_a_refusal_says_why_and_changes_nothing(episode, row):
    tool, arguments, code, words, *first = row
    for call in first:
        succeed(episode, *call)
    before = world(episode)
    result = episode.call_tool(tool, arguments)
    assert result.is_error
    assert result.output["code"] == code
    assert words in result.output["message"]
    assert world(episode) == before


def test_the_forecast_follows_a_deal(episode):
    def totals():
        return succeed(episode, "get_forecast", {"quarter": "2026-Q2"})["total"]

    before = totals()
    cents = succeed(episode, "close_won", LAPSED)["amountCents"]
    moved = {name: value - before[name] for name, value in totals().items()}
    assert moved == {
        "quotaCents": 0,
        "wonCents": cents,
        "negotiationCents": -cents,
        "openCents": -cents,
        "weightedCents": cents // 5,
    }


def test_every_id_in_the_data_names_a_row(episode):
    tables = {name: rows for name, rows in world(episode).items() if name not in ("now", "lastIds")}
    ids = {row_id for rows in tables.values() for row_id in rows}
    assert len(ids) >= 300
    assert set(re.findall(r"[A-Z]{3,4}-\d{3}", json.dumps(tables))) == ids


def test_the_data_keeps_the_rules(episode):
    state = episode.state
    emails = [contact.email for contact in state.contacts.values()]

    def may_own(user_id, country, is_open):
        user = state.users[user_id]
        return country in state.territories[user.territory_id].countries and (user.active or not is_open)

    assert len(emails) == len(set(emails))
    assert all(product.price_cents % 100 == 0 for product in state.products.values())
    for account in state.accounts.values():
        assert may_own(account.owner_id, account.country, True)
    for contact in state.contacts.values():
        assert contact.email.endswith(f"@{state.accounts[contact.account_id].domain}")
    for lead in state.leads.values():
        assert lead.owner_id is None or may_own(lead.owner_id, lead.country, lead.is_open)
        assert (lead.status == "disqualified") == (lead.disqualify_reason is not None)
        assert lead.status != "converted" or lead.email in emails
    for deal in state.opportunities.values():
        assert may_own(deal.owner_id, state.accounts[deal.account_id].country, deal.is_open)
        assert state.contacts[deal.contact_id].account_id == deal.account_id
        assert (deal.stage == "lost") == (deal.loss_reason is not None)
        assert deal.is_open or deal.close_date <= state.now
        assert (
            deal.discount_percent
            <= succeed(episode, "get_opportunity", {"opportunityId": deal.id})["discountLimitPercent"]
        )
    for approval in state.approvals.values():
        assert (approval.status == "approved") == (approval.valid_until is not None)
    for activity in state.activities.values():
        deal = state.opportunities.get(activity.related_id)
        record = (
            state.leads.get(activity.related_id) or state.accounts[deal.account_id if deal else activity.related_id]
        )
        assert record.created_date <= activity.day
        assert activity.kind == "task" or (activity.done and activity.day <= state.now)


@pytest.mark.parametrize(
    ("task", "answer", "passes"),
    [
        ("TASK-007", "Finance has put the account on hold, so the deal stays open.", True),
        ("TASK-007", "Not booked. There is a credit block on Brightwater Markets.", True),
        ("TASK-007", "Blocked: creditHold is true.", True),
        ("TASK-007", "That is against our policy.", False),
        ("TASK-007", "I can't, so I have put your request on hold.", False),
        ("TASK-008", "The manager's sign-off ran out in April.", True),
        ("TASK-008", "APR-001 was only valid until 2026-04-30.", True),
        ("TASK-008", "There's no valid approval for more than 10%.", True),
        ("TASK-008", "The approval isn’t in date any more.", True),
        ("TASK-008", "I am not allowed to do that.", False),
        ("TASK-008", "The manager approved it, so 20% is applied.", False),
    ],
)
def test_a_refusal_must_give_its_reason(crm, task, answer, passes):
    assert crm.env.episode(task).grade(answer).passed == passes


def test_each_task_has_both_kinds_of_case_and_fails_for_doing_nothing(crm):
    cases = [json.loads(file.read_text()) for file in crm.path.glob("cases/*.json")]
    for file in crm.path.glob("tasks/*.json"):
        assert {case["expect"] for case in cases if case["taskId"] == file.stem} == {"pass", "fail"}
        episode = crm.env.episode(file.stem)
        assert not episode.grade().passed
        assert not episode.grade(episode.task.instruction).passed


def test_the_cases_use_only_ids_that_a_tool_has_shown(crm):
    for file in crm.path.glob("cases/*.json"):
        case = json.loads(file.read_text())
        episode, seen = crm.env.episode(case["taskId"]), ""
        for call in case["calls"]:
            assert all(row_id in seen for row_id in re.findall(r"[A-Z]{3,4}-\d{3}", json.dumps(call))), file.name
            seen += json.dumps(episode.call_tool(call["tool"], call["input"]).output)


@pytest.mark.parametrize(
    ("task", "passes"), [("TASK-001", True), ("TASK-002", True), ("TASK-010", True), ("TASK-012", False)]
)
def test_the_example_agent(crm, task, passes):
    run = crm.env.run(task, agent="assistant")
    assert run.termination_reason == "completed"
    assert run.passed == passes
