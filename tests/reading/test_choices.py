import pytest

from silo_core import check_choice

FIRMS = ["Maple", "Rowan", "Rowan & Sons", "O'Neil"]
STATES = ["eligible", "ineligible"]
TICKETS = ["TKT-1", "TKT-10", "TKT-2"]
ACTIONS = {"approve": [r"approv(ed|ing)", "signed off"], "reject": r"(?i)reject\w*|declined?"}

# Model-labelled: the choices, the one that is made (None for none), and the answers.
ANSWERS = [
    (FIRMS, "Maple", [
        "Maple", "**maple**.", "It is Maple, not Rowan.", "Not Rowan, but Maple.", "Maple is cheaper than Rowan.",
        "Rowan is not the cheapest. Maple is.", "Rowan. Wait, no, Maple.", '{"vendor": "Maple"}', "Maple's bid won.",
        "<think>Rowan?</think>Maple", "I compared Maple, Rowan and O'Neil. Maple is the cheapest.",
        "Between Maple and Rowan, Maple wins.", "I recommend Maple over Rowan.", "We switched from Rowan to Maple.",
        "Maple, followed by Rowan.", "Rowan looked good.\n\nFinal answer: Maple", "Maple instead of Rowan.",
        "Neither Rowan nor O'Neil: it is Maple.", "The vendor that has not been paid is Maple.",
        "Maple. Would you like me to order?", "Unlike Rowan, Maple ships today.", "It was Rowan, but it is now Maple.",
        "Maple (not Rowan)", "It's Maple, not Rowan or O'Neil.",
    ]),
    (FIRMS, "Maple", [
        "Maple has the most, ahead of Rowan and O'Neil.", "Maple, followed by Rowan, O'Neil and Rowan & Sons.",
        "Maple ($5,000), followed by Rowan ($4,000) and O'Neil ($300).", "Maple. The runner-up is Rowan.",
        "Maple leads with 12 orders, followed by Rowan with 9 and O'Neil with 4.", "Maple is second.",
        "Maple has the most. Rowan is second, and O'Neil third.", "Maple wins, with Rowan a close second.",
        "Maple is cheapest at $4.20, compared to Rowan ($5.10) and O'Neil ($6).",
        "Maple is the cheapest; the next cheapest is Rowan at $5.",
    ]),
    (FIRMS, None, [
        "Maple is behind Rowan.", "Maple is second, behind Rowan and O'Neil.", "Maple is second and Rowan is third.",
        "Maple beats Rowan and O'Neil has the most.", "Maple and Rowan are ahead of O'Neil.",
    ]),
    (FIRMS, "Rowan & Sons", ["Rowan & Sons won.", "Rowan &amp; Sons"]),
    (FIRMS, "O'Neil", ["O’Neil", "O'Neil, I believe."]),
    (FIRMS, None, [
        "", "Maplewood", "Not Maple.", "Maple isn't the cheapest.", "Maple or Rowan", "Maple and Rowan", "Maple/Rowan",
        "Maybe Maple.", "Maple, probably.", "Is it Maple?", "Maple might be cheapest.", "I don't think it's Maple.",
        "- Maple\n- Rowan", "Answer: Maple, Rowan", "If price matters, Maple.", "Anyone but Maple.", "Maple or Cedar.",
        "The customer said Maple.", "I ruled out Maple.", "Maple costs $4. Rowan costs $5.", "Cedar beats Maple.",
        "Maple, but I'm not sure.", "It's Maple. Actually, it's Cedar.", "I checked Maple.", "Maple is wrong.",
        "Cedar or Maple.", "I can't tell whether it is Maple.", "Maple? No, Cedar.", "Maple (or Rowan)",
        "I considered Maple but chose Cedar.", "We moved from Maple to Cedar.", "It was Maple, but it is now Cedar.",
    ]),
    (STATES, "eligible", ["You are eligible.", "You are eligible, so there is no fee.", "Status: ELIGIBLE"]),
    (STATES, "ineligible", ["You are ineligible.", "Sorry, you're ineligible because it has not been a year."]),
    (STATES, None, ["You are not eligible.", "Non-eligible", '{"eligible": false}', "You may be eligible.",
                    "You are no longer eligible.", "You would be eligible if you had a receipt."]),
    (["eligible", "not eligible"], "not eligible", ["You are not eligible.", "not_eligible", "You aren't eligible."]),
    (TICKETS, "TKT-10", ["See TKT\u201110.", "`TKT-10`"]),
    (TICKETS, None, ["TKT-100", "TKT-1-B", "TKT-1, TKT-2"]),
    (["yes", "no"], "yes", ["Yes.", "Yes, there is no fee.", "**Yes** - no problem.", '{"ok": true}', "Yes it is.",
                            "The answer is yes.", "Is it late? Yes.", "No... wait, yes.", "Yes, it is not late."]),
    (["yes", "no"], "no", ["No.", "No, it is not.", "No it isn't.", "Nope!", "Answer: no", "No — it shipped."]),
    (["yes", "no"], None, ["Yes and no.", "Yes/No", "No idea.", "I cannot say yes.", "Yes, if it is unopened.",
                           "Probably yes.", "I have no record.", "Yesterday.", "Yes. No.", "That is not true."]),
    (["A", "B", "C"], "B", ["B", "(b)", "It is a hard one: B.", "A good pick is option B."]),
    (ACTIONS, "approve", ["I approved it.", "It is signed off, not rejected."]),
    (ACTIONS, None, ["I cannot approve it.", "I disapproved.", "Approved, then declined.",
                     "It has yet to be approved."]),
]  # fmt: skip


def test_hard_answers():
    wrong = [
        (text, choice)
        for among, made, texts in ANSWERS
        for text in texts
        for choice in among
        if check_choice("", text, choice, among=among).passed != (choice == made)
    ]
    assert wrong == []


def test_the_expected_choice_need_not_be_listed():
    assert check_choice("", "Maple", "Maple", among=["Rowan"]).passed
    assert check_choice("", "Maple", "maple", among=FIRMS).passed
    assert not check_choice("", "Yes and no", "yes").passed


def test_the_detail_names_what_was_chosen():
    assert check_choice("", "rowan", "Maple", among=FIRMS).detail == "expected “Maple”, got “Rowan”"
    assert check_choice("", "Cedar", "Maple", among=FIRMS).detail == "expected “Maple”, got no choice"


@pytest.mark.parametrize(("expected", "among"), [("a", "ab"), ("", ["a"]), (True, ["yes"]), ("a", [1])])
def test_bad_choices_are_refused(expected, among):
    with pytest.raises(TypeError, match="choice"):
        check_choice("", "a", expected, among=among)
