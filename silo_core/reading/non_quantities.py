"""Blanks out the digits that count nothing: ids, dates, times, versions and phone numbers."""

import re

from silo_core.reading.dates import MONTH

_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?\b(?![.,]\d)"
_YEAR = r"(?:19|20)\d\d\b"
_RECORD = r"""(?:order|ticket|invoice|account|booking|reservation|confirmation|reference|ref|tracking|flight|sku|po|case
    |transaction|receipt|card|visa|mastercard|amex|zip|postcode|extension|ext|version|error|http|issue|pr|employee
    |member)"""
# After these, "order" and the like are verbs: "please order 12".
_NO_VERB = (
    r"(?<!\bto\ )(?<!\bwill\ )(?<!\bplease\ )(?<!\bshould\ )(?<!\bwe\ )(?<!\bi\ )(?<!\bcan\ )(?<!\bmust\ )"
    r"(?<!\bper\ )(?<!\bthe\ )(?!(?:(?<=\.\ )|(?<=\bso\ ))order\ \d{1,3}[.!])"
)
_NO_AMOUNT = r"(?![.,]\d|\ ?%|\ (?:more|units|items|pieces|boxes|times|days|dollars|euros)\b)"
_NO_QUANTITY = re.compile(
    rf"""(?<![\w])(?:
        (?=[\d(+\#])(?<![.,-])(?:
            \d{{4}}-\d\d-\d\d(?:[T\ ]\d\d:\d\d(?::\d\d(?:\.\d{{1,9}})?)?(?:Z|[+-]\d\d:?\d\d)?)?(?!\d)
          | {_YEAR}[-/](?:0[1-9]|1[0-2])\b(?:/\d\d\b)? | {_YEAR}[/.]\d\d?[/.]\d\d?\b
          | \d\d?-\d\d?-{_YEAR} | \d\d?/\d\d?/(?:{_YEAR}|\d\d\b) | \d\d?\.\d\d?\.{_YEAR} | 24/7\b
          | \d\d?:\d\d(?::\d\d)?(?:\ ?[ap]\.?m\b)?(?!\d) | \d\d?(?:\.\d\d)?\ ?(?:[ap]\.?m|o'clock)\b
          | (?:{_DAY}\ ?-\ ?)?{_DAY}[\ -](?:of\ )?{MONTH}(?:,?[\ -]{_YEAR})?
          | \+\d{{1,3}}(?:[\ .-]\(?\d{{1,5}}\)?){{3,5}}\b | \+\d{{10,14}}\b | (?:1-)?(?:\(\d{{3}}\)\ ?
          |\d{{3}}[.-])\d{{3}}[.-]\d{{4}}\b
          | \d{{3}}-(?!\d\d00)\d{{4}}\b | 0\d{{2,4}}\ \d{{3,4}}\ \d{{3,4}}\b | \d{{4}}(?:[\ -]\d{{4}}){{3}}\b
          | \d{{1,3}}(?:\.\d{{1,3}}){{3}}\b(?![,\ ]?[\d€]) | \#\ ?\d\w{{0,40}}
          | \d{{1,5}}\ (?-i:[A-Z][a-z]{{1,20}}\ (?:Street|St|Avenue|Ave|Road|Rd|Lane|Drive))\b
        )
      | (?=[a-z]{{1,12}}[\ .,:\#]|[qh][1-4])(?:
            https?://\S+ | www\.\S+
          | {MONTH}\.?\ {_DAY}(?:-{_DAY})?(?:,?\ {_YEAR})? | (?:{MONTH},?|[QH][1-4]|FY)\ {_YEAR}
          | (?:on|due|since|until)\ (?:\d\d?/\d\d?\b(?!/)|the\ \d\d?(?:st|nd|rd|th)\b)
          | (?:ending|ends)(?:\ in|\ with)?\ \d{{3,6}}\b | last\ (?:four|4)(?:\ digits)?(?::|\ are)?\ \d{{4}}\b
          | (?={_RECORD}){_NO_VERB}{_RECORD}\.?(?:\ (?:number|no\.?|id
          |code))?\ \d{{1,30}}(?:\.\d{{1,9}}){{0,3}}\b{_NO_AMOUNT}
          | (?:orders|tickets|invoices)\ \d{{3,30}}(?:(?:,|,?\ and)\ \d{{3,30}}){{1,50}}\b
          | (?:see\ \w{{1,12}}|id|(?-i:No)\.(?=\ \d{{3}}))\ \d{{1,30}}\b
          | (?-i:(?<=,\ )[A-Z]{{2}}\ \d{{5}}|(?:LIMIT|OFFSET|TOP)\ \d{{1,9}})\b | flight\ (?-i:[A-Z]{{2}})\ \d{{1,4}}\b
          | (?-i:Python|Windows|iOS|Android|Ubuntu|Java|Node)\ \d{{1,4}}(?:\.\d{{1,4}}){{0,3}}
        )
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_TOKEN = re.compile(r"(?<!\w)[^\W\d](?:\w|[-/.@](?=\w))*+")
_DIGIT = re.compile(r"\d")
_CURRENCY = re.compile(r"(?:usd|eur|gbp|inr|chf|jpy|cad|aud|rs\.?)-?\d", re.IGNORECASE)


def without_non_quantities(text: str) -> str:
    """Return the text with each id, date and the like replaced by as many x's, so that positions stay."""
    if not _DIGIT.search(text):
        return text
    text = _NO_QUANTITY.sub(lambda match: "x" * len(match[0]), text)
    return _TOKEN.sub(lambda token: "x" * len(token[0]) if _is_id(token[0]) else token[0], text)


def _is_id(token: str) -> bool:
    return not token.isalpha() and bool(_DIGIT.search(token)) and not _CURRENCY.match(token)
