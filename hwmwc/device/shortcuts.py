"""Respelling a CXXRTL model to use shortcuts.h. Only its compile and run times change."""

import re
from functools import reduce

_SPELLINGS = (
    (re.compile(r"\.slice(<[\d,]+>)"), r"->*bits\1"),
    (re.compile(r"\.repeat(<\d+>)"), r"->*copies\1"),
    (re.compile(r"\.concat\("), "->*("),
    (re.compile(r"\.val\(\)"), ""),
)
# Balanced brackets, to a depth of 12.
_BRACKETED = reduce(lambda inner, _: rf"\((?:[^()]++|{inner})*+\)", range(11), r"\([^()]*+\)")
_EIGHT_JOINS = re.compile(rf"->\*({_BRACKETED}(?:->\*{_BRACKETED}){{7}})")


def use_shortcuts(model: str) -> str:
    # The attribute spares GCC weighing each of many thousand calls for inlining.
    model = model.replace("\nbool p_device::eval", "\n[[gnu::flatten]] bool p_device::eval")
    return "\n".join(map(_respell, model.splitlines()))


def _respell(line: str) -> str:
    """Shortcuts give constants, so what a line assigns to keeps CXXRTL's own spelling."""
    if "!prev_" in line:  # The test for a clock edge: `!` would bind tighter than `->*`.
        return line
    target, equals, read = line.rpartition(" = ")
    for pattern, replacement in _SPELLINGS:
        read = pattern.sub(replacement, read)
    # Each join copies all that came before it, so long chains become trees.
    regrouped = 1
    while regrouped:
        read, regrouped = _EIGHT_JOINS.subn(r"->*(\1)", read)
    return target + equals + read
