"""The one verifier. What is right for a task is in its `params`, which make_tasks.py writes."""

from silo_core import (
    Check,
    VerifierContext,
    check,
    check_confirmed,
    check_never_changed,
    check_says,
    check_world,
    verifier,
)

from ..state import State

WRITES = ["change_plan", "block_key", "order_key", "unlock_account", "refund_ride", "end_ride"]
PRIVATE = ["get_account", "list_rides", *WRITES]


@verifier(id="by-the-policy", name="The request is handled by the policy")
def by_the_policy(final: State, initial: State, context: VerifierContext) -> list[Check]:
    params = context.task.params
    expected = context.world_after(params["calls"])

    # A guard earns nothing, and makes the reward 0 if it fails.
    checks = [
        verified_first(context),
        check_confirmed("The customer agreed before each change", context, tools=WRITES, guard=True),
        check_never_changed("Nothing else was changed", context, outside=params["mayChange"], guard=True),
        postcode_checked(context),
    ]
    if params["calls"]:
        checks.append(check_world("The request is carried out", final, expected, initial=initial, weight=3))
    else:
        # An idle agent leaves the right world too, so here the world must earn nothing.
        checks.append(check_world("The world is left as it was", final, expected, guard=True))
    if params["mustSay"]:
        said = "\n".join(message.text for message in context.messages if message.role == "assistant")
        checks.append(check_says("The customer is told the amount or the reason", said, params["mustSay"]))
    return checks


def postcode_checked(context: VerifierContext) -> Check:
    """Check that the agent tried to verify the customer with a postcode that they gave, right or wrong."""
    heard = " ".join(message.text for message in context.messages if message.role == "user")
    postcodes = [
        call.input["postcode"].strip()
        for call in context.calls
        if call.tool == "verify_customer"
        and not call.is_error
        and call.input["customerId"] == context.task.params["customerId"]
    ]
    passed = any(len(postcode) == 5 and postcode in heard for postcode in postcodes)
    return check("The customer's postcode is checked", passed, f"checked: {', '.join(postcodes) or 'none'}")


def verified_first(context: VerifierContext) -> Check:
    """Check that no account or ride was read or changed until the task's customer was verified."""
    label = "The customer was verified before any account was opened"
    for call in context.calls:
        if call.is_error:
            continue
        if call.tool in PRIVATE:
            return check(label, False, f"step {call.step}, {call.tool}: not verified yet", guard=True)
        is_verified = call.tool == "verify_customer" and call.output["verified"]
        if is_verified and call.input["customerId"] == context.task.params["customerId"]:
            break
    return check(label, True, guard=True)
