"""Finds the quantities in prose, and reads the one that an answer gives."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial

from silo_core.reading import number_words
from silo_core.reading.accounting import headline, is_unfinished, unaccounted
from silo_core.reading.conclusion import Reading, conclude, several
from silo_core.reading.lead import without_side_remarks
from silo_core.reading.markup import to_prose
from silo_core.reading.mentions import MOST_MENTIONS, Doubt, Mention, Role, TooManyMentions, in_context, words
from silo_core.reading.non_quantities import without_non_quantities
from silo_core.reading.number_words import AND_A_PART, ORDINAL, PHRASE, SCALE
from silo_core.reading.stance import mark_stance
from silo_core.reading.working import mark_working, without_itemised

_LONGEST = 1000
_CODE = "usd|eur|gbp|inr|chf|jpy|cad|aud"
_SUFFIXES = {"k": 10**3, "m": 10**6, "mm": 10**6, "mn": 10**6, "mil": 10**6, "mln": 10**6, "cr": 10**7, "grand": 10**3}
_SUFFIXES |= {"b": 10**9, "bn": 10**9, "t": 10**12, "tn": 10**12}
_NUMBER = re.compile(
    rf"""(?<![\w])
    (?P<minus>(?<![%)-])-|(?:minus|negative)\ )?
    (?P<currency>(?:(?:us|[acs]|au|ca|nz|hk)?[$€£¥₹₩]|{_CODE}|rs\.?)\ ?)?
    (?P<late_minus>(?(currency)-|(?!)))?
    (?: (?:(?P<whole>\d{{1,9}})[\ -])?(?P<numerator>\d{{1,9}})/(?P<denominator>[1-9]\d{{0,8}})(?![\d/]|[.,]\d)
      | (?P<digits>[1-9]\d{{0,2}}(?:\ \d{{3}}(?!\d)){{1,9}}(?:[.,]\d++)?|\d++(?:[.,']\d++)*+|(?<![.)])\.\d++)
        (?:(?:e|\ ?[×x]\ ?10\^)(?P<exponent>[+-]?\d++)|\^(?P<power>-?\d{{1,2}})(?!\d))?
      | (?P<ordinal>{ORDINAL})
      | (?P<words>(?-x:{PHRASE}))
      | (?P<nothing>(?:none|nil|nothing|nobody|no)\b)
    )
    (?P<scale>(?-x:{AND_A_PART})?(?:[\ -]?{SCALE}){{0,3}})(?:(?<=lakh)s|(?<=crore)s)?
    (?P<unit>[a-z]\w*+|\ (?:{"|".join(_SUFFIXES)})(?![\w/'-]))?
    (?P<percent>\ ?%|\ per\ ?cent\b)?
    (?P<cents>\ ?¢|\ (?:euro\ ?)?(?:cents?|pence|pennies|paise)\b)?
    (?:\ ?[€£](?!\ ?\d))?""",
    re.IGNORECASE | re.VERBOSE,
)
_SPELLINGS = [
    (re.compile(r"\d*\.?\d+"), "", "."),
    (re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?|[1-9]\d?(?:,\d\d)+,\d{3}(?:\.\d+)?"), ",", "."),
    (re.compile(r"[1-9]\d{0,2}(?:[ ']\d{3})+(?:\.\d+)?"), " '", "."),
    (re.compile(r"[1-9]\d{0,2}(?:[ '.]\d{3})+(?:,\d+)?|\d+,\d\d?|0,\d+"), " '.", ","),
]
_UNITS = words(rf"""(?:{_CODE}|[kmµ]?g|kgs|lbs?|oz|[kcm]m|mi|ft|in|yd|m?l|[kmgt]i?b|[kmg]bps|m?s|secs?|mins?|h|hrs?
    |d|wks?|mo|yrs?|x
    |[km]?wh?|[kmg]?hz|v|mph|kph|kmh|pcs|pts?|px|bps|t|kcal|(?:second|minute|hour|day|week|month|year|unit|item
    |dollar|euro)s?)""")
_MAIN_UNIT = re.compile(r"(?: (?:dollars?|euros?|pounds?|rupees?))?(?:,| and)? ", re.IGNORECASE)
_LEDGER = re.compile(r"\b(?:balance|net|profit|income|variance|earnings|cash flow)\b")
_PREDICATE = re.compile(r"(?:^|\b(?:is|was|of|at|to) |[:=] ?)[$€£]?\($")
_PRONOUN_BEFORE = words(r"""\b(?:no|the|this|that|which|each|every|any|some|another|a|an|last|next|first|other|new
    |old|right
    |wrong|same|by|such|at|xx+|\w+est|\w*\d\w*|(?:the|this|that|a) \w+) $""")
_PRONOUN_AFTER = words(r"""-| (?:moment|sec|second|more|thing|last|another|by one|note|caveat|way|can|could|might
    |would|should
    |must|question|option|possibility|reason|issue|problem|sure)\b""")
_COUNTED_ONE = re.compile(r"(?:\b(?:(?<!the )only|just|exactly|there is|there's|answer is)|:) $")
_NONE_BEFORE = words(r"""(?:^|[:,;-] |\b(?:are|is|were|was|'s|found|find|has|have|had|see|shows?|returned|owes?
    |costs?|and|but|so) )
    (?:currently |now |still |simply )?$""")
_NO_THINGS = words(r"""(?: [\w-]+){0,2}? (?:(?!is|was|has|its|this|worries|thanks|problems|details|means|tools
    |permissions|\w*ss\b)\w+s
    |people|children|staff|fee|charge|balance|stock|cost|refund is)\b| (?:one|\w+) (?:is|was|has) (?!needed
    |available|possible)""")
_NOT_A_COUNT = re.compile(
    r" (?:idea|way|data|information|access|answer|longer|more|less|fewer|further|other|of (?:this|that|the above))\b"
)
_NOTHING_AFTER = re.compile(r"[.!]?$| (?:is |was )?(?:owed|due|left|outstanding|overdue|remains)\b")
_RANKED = re.compile(r"(?:^|\b(?:is|was|are|came|finished|ranks?|ranked|placed|in)|:) ?$")
_RANK_END = re.compile(r"[.!]?$| (?:place|position|in|out of|of \d|overall)\b")
_DECADE = re.compile(r"\b(?:the|his|her|their|low|mid|high|early|late)[ -]$")
_PART_BEFORE = re.compile(r"\b(?:first|second|other|last|the|in) $")


def read_numbers(answer: str, ignore: set[Decimal], may_be_answer: Callable[[Decimal], bool]) -> Reading[Decimal]:
    """Return the number that an answer gives.

    Args:
        answer: The answer as it was written.
        ignore: The numbers of the question.
        may_be_answer: Says whether one of those could be the answer too, when there is no other.
    """
    prose = to_prose(answer)
    text = without_non_quantities(prose.text)
    try:
        mentions = without_itemised(_quantities(text))
        emphasised = {mention.value for mention in _quantities(without_non_quantities(prose.emphasised))}
    except TooManyMentions:
        return Reading(None, f"more than {MOST_MENTIONS:,} numbers")
    mark_working(mentions)
    mark_stance(text, mentions)
    kept = [one for one in mentions if one.value not in ignore or one.role is Role.DECLARED]
    kept = [one for one in kept if one.role is not Role.ASIDE or one.written != "one"] or kept  # "for one year"
    if all(one.role is Role.MINOR for one in kept):
        echoed = [one for one in mentions if may_be_answer(one.value) and one.value in ignore]
        if not kept or any(one.role is Role.STATED and not one.doubt for one in echoed):
            kept = echoed
    kept = list(without_side_remarks(text, kept, prose.emphasised))
    reading = conclude(text, kept, "number", partial(headline, emphasised=emphasised))
    if reading.value is None:
        return reading
    last = next(one for one in reversed(kept) if one.value == reading.value and not one.doubt)
    if rival := unaccounted(text, last, kept, mentions, emphasised):
        return several("number", [last, rival])
    return Reading(None, "working that is not finished") if is_unfinished(text, last, kept) else reading


def _quantities(text: str) -> list[Mention[Decimal]]:
    mentions: list[Mention[Decimal]] = []
    for mention in in_context(text, _scan(text)):
        if _is_bracketed_loss(mention):
            mention.value, mention.before, mention.after = -mention.value, mention.before[:-1], mention.after[1:]
            mention.clause = mention.before
        mentions.append(mention)
    return mentions


def _scan(text: str) -> Iterator[Mention[Decimal]]:
    held: Mention[Decimal] | None = None
    for match in _NUMBER.finditer(text):
        if not (mention := _mention(match)):
            continue
        gap = text[held.end : mention.start] if held else ""
        if (
            held
            and match["cents"]
            and mention.value < 1
            and _MAIN_UNIT.fullmatch(gap)
            and (len(gap) > 5 or held.written[0] in "$€£-")
        ):
            held.value += mention.value.copy_sign(held.value)
            held.end, held.written, held.role = mention.end, text[held.start : mention.end], Role.STATED
            continue
        if held:
            if match["minus"] and match["minus"] != "-" and gap == " ":  # "25 minus 15" subtracts.
                mention.value, mention.start = -mention.value, match.end("minus")
            yield held
        held = mention
    if held:
        yield held


def _mention(match: re.Match[str]) -> Mention[Decimal] | None:
    """Return the quantity that a match of `_NUMBER` stands for, if it is one."""
    mention = Mention(Decimal(0), match.start(), match.end(), match[0])
    unit = (match["unit"] or "").lower()
    if match["ordinal"] or match["words"] or match["nothing"] or unit in ("st", "nd", "rd", "th"):
        if not (role := _role_of_word(match)):
            return None
        mention.role, unit = role, unit if unit.startswith(" ") else ""
    elif (
        re.match(r"-[A-Z]{1,9}\b|-[a-z]{0,9}\d{1,9}[a-z]|@", match.string[match.end() : match.end() + 20]) and not unit
    ):
        return None
    if len(match[0]) > _LONGEST or (value := _unsigned(match)) is None:
        if match["digits"] and "," not in match["digits"]:
            return None  # A version, such as 1.2.3.
        mention.doubt = Doubt.AMBIGUOUS
        return mention
    if unit.strip() in _SUFFIXES and _is_scale(match):
        value *= _SUFFIXES[unit.strip()]
    elif unit in ("p", "c") or match["cents"]:
        if (match["unit"] or "").isupper():
            return None
        value /= 100
    elif unit.startswith(" "):
        mention.end = match.start("unit")
    elif unit == "s" and value % 10 == 0 and _DECADE.search(match.string[max(0, match.start() - 12) : match.start()]):
        mention.doubt = Doubt.BOUND
    elif unit == "m":
        mention.doubt, mention.role = Doubt.AMBIGUOUS, Role.ASIDE  # Metres, minutes or millions.
    elif unit and not _UNITS.fullmatch(unit):
        return None
    elif unit and not match["currency"] and unit not in _CODE.split("|"):
        mention.role = Role.MINOR
    mention.value = value.copy_negate() if value and (match["minus"] or match["late_minus"]) else value
    return mention


def _unsigned(match: re.Match[str]) -> Decimal | None:
    if match["nothing"]:
        return Decimal(0)
    if phrase := match["ordinal"] or match["words"]:
        return number_words.parse(phrase + match["scale"])
    if match["numerator"]:
        value = Decimal(match["whole"] or 0) + Decimal(match["numerator"]) / Decimal(match["denominator"])
    else:
        for spelling, separators, point in _SPELLINGS:
            if spelling.fullmatch(match["digits"]):
                value = Decimal(match["digits"].translate(dict.fromkeys(map(ord, separators))).replace(point, "."))
                break
        else:
            return None
    if match["exponent"]:
        if len(match["exponent"]) > 3:
            return None
        value = value.scaleb(int(match["exponent"]))
    elif match["power"] and value:
        value **= int(match["power"])
    return number_words.parse(f"{value:f} {match['scale']}") if match["scale"] else value


def _is_scale(match: re.Match[str]) -> bool:
    """Return True if the letters after a number multiply it. "$5m" has a scale, and "5 mm" a unit."""
    letters = match["unit"].strip()
    if letters == "CR":
        return False
    if match["currency"] or letters == "M" or letters.lower() in ("k", "bn", "mn", "mln", "tn", "grand", "cr"):
        return True
    return letters == "B" and "." in match[0]


def _role_of_word(match: re.Match[str]) -> Role | None:
    """Return the role of a number in words or an ordinal, or None if it counts nothing here."""
    before = re.split(r"[.!?] |\n", match.string[max(0, match.start() - 40) : match.start()])[-1].lower()
    after = match.string[match.end() : match.end() + 60].partition("\n")[0].lower()
    word = match[0].lower()
    if match["unit"] and not match["digits"] and not match["unit"].startswith(" "):
        return None
    if match["nothing"]:
        if word == "no":
            counts = bool(_NO_THINGS.match(after))
        else:
            counts = word in ("none", "nil", "nobody") or bool(_NOTHING_AFTER.match(after))
        is_zero = counts and _NONE_BEFORE.search(before) and not _NOT_A_COUNT.match(after)
        return Role.MINOR if is_zero else None
    if match["ordinal"] or match["digits"]:
        return Role.MINOR if _RANKED.search(before) and _RANK_END.match(after) else None
    if word == "one":
        if _COUNTED_ONE.search(before) and not _PRONOUN_AFTER.match(after):
            return Role.STATED
        return None if _PRONOUN_BEFORE.search(before) or _PRONOUN_AFTER.match(after) else Role.MINOR
    if word == "half" or re.fullmatch(r"a (?:half|quarter|third|\w+th)", word):
        return Role.MINOR if re.match(r"[.!]?$| of\b| an? ", after) and not _PART_BEFORE.search(before) else None
    return Role.STATED


def _is_bracketed_loss(mention: Mention[Decimal]) -> bool:
    """Return True for an accountant's negative: "the balance is ($250)", but not "the fee ($250) is due"."""
    if not mention.after.startswith(")") or mention.value <= 0 or not _PREDICATE.search(mention.near):
        return False
    return bool(re.search(r"[$€£,.]", mention.before[-2:] + mention.written) or _LEDGER.search(mention.before))
