"""Regexes for the strings that Pydantic's types take."""

import re
from collections.abc import Iterable

# The most digits that a decimal may have before its point, and after it.
Shape = tuple[int | None, int | None]

INTEGER = r"^(0|-?[1-9]\d*)$"
ASCII = r"^[\x00-\x7f]*$"
STRIPPED = r"^([^\s\x85]([\s\S]*[^\s\x85])?)?$"
ONE_HOST = r"^[^/]*//[^,/?#]*([/?#]|$)"
COMPLEX = r"^-?\d+(\.\d+)?(j|[+-]\d+(\.\d+)?j)?$"

_YEAR_FROM_ONE = "0{0,3}[1-9]"
_LEAP = "(0[48]|[2468][048]|[13579][26])"
_DAY = (
    r"(\d{4}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
    rf"|(\d\d{_LEAP}|{_LEAP}00)-02-29)"
)
# `date-time` has an offset, so it cannot be narrowed to this.
NAIVE_DATETIME = rf"^(?={_YEAR_FROM_ONE}){_DAY}T([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{{1,6}})?$"

_IPV4 = r"\.".join([r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"] * 4)
# Two hyphens could start Punycode, and a last label of digits would be read as an address.
_LABEL = "[A-Za-z0-9](-?[A-Za-z0-9])*"
_HOST = rf"(({_LABEL}\.)*[A-Za-z](-?[A-Za-z0-9])*|{_IPV4})"


def _base64(symbols: str) -> str:
    digit = f"[A-Za-z0-9{symbols}]"
    return f"^({digit}{{4}})*({digit}{{2}}==|{digit}{{3}}=)?$"


BY_FORMAT = {
    "date": f"^{_YEAR_FROM_ONE}",
    "time": r"^\d\d:\d\d:[0-5]",
    "date-time": rf"^{_YEAR_FROM_ONE}[^:]*:\d\d:[0-5]",
    # Longer numbers can overflow.
    "duration": r"^(\D+\d{1,6})*(\D+\d{1,8}S|\D)$",
    "email": rf'^[^"]+@({_LABEL}\.)+[A-Za-z]{{2,}}$',
    "base64": _base64("+/"),
    "base64url": _base64("_-"),
    "fraction": r"^-?\d+(/[1-9]\d*|\.\d+)?$",
    "ipv4interface": rf"^{_IPV4}(/(3[0-2]|[12]?\d))?$",
    "ipv4network": rf"^{_IPV4}(/(3[0-2]|[12]?\d))?$",
}


def uuid(version: int) -> str:
    digit = "[0-9A-Fa-f]"
    return f"^{digit}{{8}}-{digit}{{4}}-{version}{digit}{{3}}-[89ABab]{digit}{{3}}-{digit}{{12}}$"


def url(schemes: Iterable[str] | None, needs_host: bool) -> str:
    """Narrows the `uri` format to what the URL Standard parses."""
    scheme = "|".join(map(re.escape, schemes)) if schemes else "[a-z][a-z0-9+.-]*"
    forms = [rf"(?!file:)[^:]+://([^/?#@]+@)?{_HOST}(:({_up_to(65535)}))?([/?#]|$)"]
    if not needs_host:
        forms += ["file:///", "(?!(https?|wss?|ftp|file):)[^:]+:[^/?#]"]
    return f"^(?=({scheme}):)({'|'.join(forms)})"


def decimal(shapes: Iterable[Shape]) -> str:
    def spelling(whole: int | None, places: int | None) -> str:
        fraction = rf"\.\d{{1,{places or ''}}}"
        if whole == 0:
            return f"0{fraction}"
        more = "" if whole is None else whole - 1
        return rf"(0|[1-9]\d{{0,{more}}})" + ("" if places == 0 else f"({fraction})?")

    return f"^-?({'|'.join(spelling(*shape) for shape in shapes)})$"


def beyond(text: str, *, upwards: bool) -> str:
    """The strings that sort at `text` or past it, among those with digits where it has digits."""
    pattern, unit = "", r"\d" if text.isdigit() else "."
    for count, char in enumerate(reversed(text)):
        others = "".join(
            digit for digit in "0123456789" if (digit > char if upwards else digit < char)
        )
        past = f"|[{others}]{unit}{{{count}}}" if char.isdigit() and others else ""
        pattern = f"({char}{pattern}{past})"
    return pattern


def at_least(bound: int) -> str:
    """Narrows `INTEGER`."""
    return f"^({_from(bound)})$" if bound > 0 else rf"^(\d+|-({_up_to(-bound)}))$"


def at_most(bound: int) -> str:
    """Narrows `INTEGER`."""
    return f"^-({_from(-bound)})$" if bound < 0 else rf"^(-\d+|{_up_to(bound)})$"


def _from(bound: int) -> str:
    digits = str(bound)
    return rf"\d{{{len(digits) + 1},}}|{beyond(digits, upwards=True)}"


def _up_to(bound: int) -> str:
    digits = str(bound)
    shorter = rf"\d{{1,{len(digits) - 1}}}|" if bound > 9 else ""
    return shorter + beyond(digits, upwards=False)
