"""The errors that reach a user as one message, with no traceback."""

import difflib
from collections.abc import Iterable


class AcbenchError(Exception):
    """Something went wrong for a reason that the message names."""


class InputError(AcbenchError, ValueError):
    """A name, value or file from the user cannot be used."""


def fold(name: str) -> str:
    """The form in which names are compared: letter case and separators do not matter."""
    return "".join(character for character in name.casefold() if character not in "-_ ")


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest valid spelling."""
    spellings = {fold(option): option for option in known}
    message = f"Unknown {kind} {name!r}."
    if nearest := difflib.get_close_matches(fold(name), spellings, n=1, cutoff=0.5):
        message += f" Did you mean {spellings[nearest[0]]!r}?"
    if len(spellings) <= 20 or (not nearest and len(spellings) <= 60):
        message += f" Choose from: {', '.join(sorted(spellings.values()))}."
    return InputError(message)


def choose(kind: str, name: str, known: Iterable[str]) -> str:
    """The member of `known` that `name` spells."""
    options = list(known)
    if name in options:
        return name
    for option in options:
        if fold(option) == fold(name):
            return option
    raise unknown(kind, name, options)
