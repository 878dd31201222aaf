"""The error for anything that a user can put right."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """One or more problems with a user's files or settings. It is shown without a traceback."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = list(problems)


def suggest(wrong: object, valid: Iterable[object]) -> str:
    """Name the valid choice nearest to a wrong one."""
    choices = [str(choice) for choice in valid]
    nearest = difflib.get_close_matches(str(wrong), choices, n=1, cutoff=0)
    if not nearest:
        return "there is nothing to choose from here"
    return f"did you mean '{nearest[0]}'? (valid: {', '.join(choices)})"
