"""The error for anything that a user can put right."""

import difflib
import errno
from collections.abc import Iterable


class InputError(ValueError):
    """One or more problems with a user's files or settings. It is shown without a traceback."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = list(problems)


def is_the_machines(error: Exception) -> bool:
    """Whether an error comes from a lack of memory, disk or a library, and so says nothing of the case at hand."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENOMEM, errno.EMFILE)
    # The last is OpenCV's MemoryError.
    return isinstance(error, MemoryError | ImportError) or "Insufficient memory" in str(error)


def suggest(wrong: object, valid: Iterable[object]) -> str:
    """Name the valid choice nearest to a wrong one."""
    choices = [str(choice) for choice in valid]
    nearest = difflib.get_close_matches(str(wrong), choices, n=1, cutoff=0)
    if not nearest:
        return "there is nothing to choose from here"
    return f"did you mean '{nearest[0]}'? (valid: {', '.join(choices)})"
