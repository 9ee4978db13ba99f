"""A call with its outcome, and the values that later calls take from it."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from .processes import Failure

# Stands in for what a failed step would have given. A call that holds it is not sent.
MISSING = "<missing>"

Outcome = Literal["passed", "refused", "failed", "skipped"]


@dataclass
class Step:
    request: str
    outcome: Outcome
    text: str = ""
    value: Any = None
    status: int | None = None

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    def pick(self, *keys: str | int) -> Any:
        """A member of the answer's JSON."""
        if not self.passed:
            return MISSING
        value = self.value
        try:
            for key in keys:
                value = value[key]
        except (LookupError, TypeError):
            raise Failure(f"the answer to {self.request} lacks {keys}: {self.text}") from None
        return value

    def find(self, pattern: str) -> str:
        """The first group of a pattern in the answer's text."""
        if not self.passed:
            return MISSING
        if match := re.search(pattern, self.text):
            return match[1]
        raise Failure(f"the answer to {self.request} lacks {pattern}: {self.text}")

    def gives(self, name: str) -> str:
        """A name that the caller chose, which stands for something only if this step passed."""
        return name if self.passed else MISSING
