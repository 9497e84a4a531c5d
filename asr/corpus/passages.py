"""A stretch of written text, and what its file says about it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Passage:
    """All of a plain text, one interval of a TextGrid, one caption, or one row of a table.

    Its first `repeated` characters only show the passage before once more, as rolling captions do.
    """

    text: str
    speaker: str | None = None
    start: float | None = None
    end: float | None = None
    repeated: int = field(default=0, kw_only=True)

    @property
    def spoken(self) -> str:
        return self.text[self.repeated :]
