"""The strptime formats that one spelling of a date could stand for."""

import re

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = ORDERS = ("day-first", "month-first", "year-first")
MONTHS = ["january", "february", "march", "april", "may", "june", "july", "august"]
MONTHS += ["september", "october", "november", "december"]
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d[\d:.]*( ?(Z|[+-]\d\d:?(\d\d)?))?)?")
CLOCK = re.compile(
    r"(?:(?<![\d:])|(?<=\d{4}:))\d{1,2}(?P<minutes>:\d\d(?P<seconds>:\d\d)?)"
    r"(?P<fraction>[.,]\d+)?(?P<half> ?[AP]M)?(?P<zone> ?(?:Z|UTC|GMT|[+-]\d\d:?\d\d))?",
    re.IGNORECASE,
)
# Clocks without a colon can be told from a date only by standing last.
OTHER_CLOCKS = {
    r"(?<![\d.])\d\d?\.\d\d\.\d\d$": "%H.%M.%S",
    r"(?<![\d.])\d\d?\.\d\d$": "%H.%M",
    r"\d\d? [APap][Mm]$": "%I %p",
    r"\d\d?[APap][Mm]$": "%I%p",
    r"(?<=[ T_])\d{6}Z$": "%H%M%S%z",
    r"(?<=[ T_])\d{6}$": "%H%M%S",
    r"(?<=[ T_])\d{4}$": "%H%M",
    r"(?<=[ T_:])\d\d?$": "%H",
}


def looks_like_date(text: str) -> bool:
    """Whether text is spelled like a date. A bare number such as 2024 or 12.25 is not."""
    text = text.strip()
    if len(text) > 50 or re.fullmatch(r"[-+]?\d*[.,]?\d*", text):
        return False
    found = formats(text, DAY_FIRST)
    return any(layout == "ISO8601" or "%y" in layout.lower() for layout in found)


def formats(text: str, order: str) -> list[str]:
    """Formats to try for `text`, with `order` settling what its spelling leaves open."""
    if ISO.fullmatch(text):
        return ["ISO8601"]
    if "%" in text or len(text) > 60:
        return []
    if clock := CLOCK.search(text):
        around = f"{text[: clock.start()]}\0{text[clock.end() :]}"
        if around == "\0":
            return [_clock(clock)]
        return [layout.replace("\0", _clock(clock)) for layout in _dates(around, order)]
    found = _dates(text, order)
    for pattern, layout in OTHER_CLOCKS.items():
        if not found and (clock := re.search(pattern, text)):
            found = [date + layout for date in _dates(text[: clock.start()], order)]
    return found


def clock_formats(text: str) -> list[str]:
    """Formats to try for a time of day that stands in a column of its own."""
    if clock := CLOCK.fullmatch(text):
        return [_clock(clock)]
    return [layout for pattern, layout in OTHER_CLOCKS.items() if re.match(pattern, text)]


def _clock(match: re.Match[str]) -> str:
    layout = ("%I" if match["half"] else "%H") + ":%M" + (":%S" if match["seconds"] else "")
    if match["fraction"]:
        layout += match["fraction"][0] + "%f"
    if match["half"]:
        layout += match["half"][:-2] + "%p"
    zone = match["zone"] or ""
    if zone.strip() in ("", "UTC", "GMT"):
        return layout + zone
    return layout + " " * zone.startswith(" ") + "%z"


def _dates(text: str, order: str) -> list[str]:
    tokens = re.findall(r"[0-9]+|[A-Za-z]+|.", text)
    numbers = [at for at, token in enumerate(tokens) if re.match("[0-9]", token)]
    named = False
    for at, token in enumerate(tokens):
        word = token.lower()
        if any(word in (month, month[:3]) for month in MONTHS):
            tokens[at], named = "%b" if len(word) == 3 else "%B", True
        elif any(word in (day, day[:3]) for day in WEEKDAYS):
            tokens[at] = "%a" if len(word) == 3 else "%A"
        elif word.isascii() and word.isalpha() and word not in ("t", "m", "at", "of", "utc"):
            return []
    # The shape has an n for each number of one or two digits, else that number's length.
    shape = "".join("n" if len(tokens[at]) <= 2 else str(len(tokens[at])) for at in numbers)
    day_month = ["%m", "%d"] if order == MONTH_FIRST else ["%d", "%m"]
    if named:
        two_digit = ["%y", "%d"] if order == YEAR_FIRST else ["%d", "%y"]
        roles = {"n4": ["%d", "%Y"], "4n": ["%Y", "%d"], "nn": two_digit, "4": ["%Y"], "n": ["%y"]}
    else:
        roles = {
            "nn4": [*day_month, "%Y"],
            "nnn": ["%y", "%m", "%d"] if order == YEAR_FIRST else [*day_month, "%y"],
            "4nn": ["%Y", "%m", "%d"],
            "4n": ["%Y", "%m"],
            "n4": ["%m", "%Y"],
            "43": ["%Y", "%j"],
            "8": ["%Y%m%d"],
        }
    if shape not in roles:
        return []
    for at, role in zip(numbers, roles[shape]):
        tokens[at] = role
    return ["".join(tokens)]
