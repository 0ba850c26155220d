"""Numbers in English words: "two hundred and five", "half a million", "three quarters"."""

import re
from decimal import Decimal

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
    fifteenth sixteenth seventeenth eighteenth nineteenth""".split()  # noqa: SIM905

CARDINALS = {word: n for n, word in enumerate(_SMALL)} | {word: 10 * n for n, word in enumerate(_TENS, 2)}
ORDINALS = {word: n for n, word in enumerate(_ORDINALS, 1)} | {f"{w[:-1]}ieth": 10 * n for n, w in enumerate(_TENS, 2)}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "lac": 10**5, "crore": 10**7} | {
    f"{prefix}illion": 1000**n for n, prefix in enumerate(["m", "b", "tr", "quadr", "quint"], 2)
}
_PARTS = {"half": 2, "halves": 2, "quarter": 4, "quarters": 4, "hundredth": 100, "hundredths": 100} | {
    word + ending: n for word, n in ORDINALS.items() if 3 <= n <= 10 for ending in ("", "s")
}

_DIGIT = "|".join(_SMALL[1:10])
_BELOW_100 = rf"(?:(?:{'|'.join(_TENS)})(?:[- ](?:{_DIGIT})\b)?|{'|'.join(reversed(_SMALL))})\b"
SCALE = rf"(?:{'|'.join(SCALES)})\b"
_PART = rf"(?:{'|'.join(_PARTS)})\b"
ORDINAL = rf"(?:(?:{'|'.join(_TENS)})[- ])?(?:{'|'.join(ORDINALS)})\b"
AND_A_PART = rf" and (?:a|{_DIGIT})[- ]{_PART}"
# A whole run of number words. `parse` then decides whether they make one number.
PHRASE = (
    rf"(?:(?:half an?|an? half|(?:a |(?:{_DIGIT})[- ])?quarters? of a|an?)(?=[- ]{SCALE})|(?:{_DIGIT}|a)[- ]{_PART}"
    rf"|half\b|{_BELOW_100})"
    rf"(?:[- ]{SCALE}(?:(?:,| and)?[- ]{_BELOW_100}(?![- ]{_PART}))?|{AND_A_PART}| point(?: (?:oh|zero"
    rf"|{_DIGIT})\b){{1,20}}){{0,16}}"
)


def parse(phrase: str) -> Decimal | None:
    """Return the value of a `PHRASE` or an `ORDINAL`, or None if its words make no one number.

    Digits may stand for the first word, as in "2.5 million".
    """
    tokens = [token for token in re.split(r"[ ,-]+", phrase.lower()) if token not in ("and", "of")]
    if len(tokens) <= 2 and tokens[-1] in ORDINALS and (len(tokens) == 1 or tokens[0] in _TENS):
        return Decimal(ORDINALS[tokens[-1]] + CARDINALS.get(tokens[0], 0))
    groups: list[Decimal] = []  # Each is smaller than the one before: two million, five hundred, six.
    place = Decimal(0)  # What the next digit after "point" is worth.
    scale = 1
    for index, token in enumerate(tokens):
        following = tokens[index + 1] if index + 1 < len(tokens) else ""
        if token in SCALES:
            scale, place, amount = SCALES[token], Decimal(0), Decimal(0)
            while groups and (groups[-1] < scale or not amount):
                amount += groups.pop()
            groups.append(amount * scale)
        elif token in _PARTS:
            part = (groups.pop() if groups else Decimal(1)) / _PARTS[token]
            groups.append(part * scale)  # "A million and a half" is half a million more.
        elif token == "point":
            place = Decimal("0.1")
        elif token in ("a", "an"):
            if not groups or following in _PARTS:
                groups.append(Decimal(1))
        elif place:
            groups[-1] += CARDINALS.get(token, 0) * place
            place /= 10
        elif token in CARDINALS or token[0].isdigit():
            groups.append(Decimal(CARDINALS.get(token, token)))
        else:
            return None
    return sum(groups, Decimal(0))
