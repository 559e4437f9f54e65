"""Query text into its parts. Any text is a valid query: what is not syntax is words."""

import re
from dataclasses import dataclass, field
from typing import Literal

from vidence.errors import VidenceError, invalid
from vidence.search.text import tokens

MAX_CHARACTERS = 2000

Side = Literal["any", "said", "shown"]

_PART = re.compile(
    r"""(?<!\S)(?P<side>said|shown)[:：]
      | (?P<minus>(?<!\S)-)?["“”](?P<phrase>[^"“”]+)["“”]
      | (?<!\S)-(?P<excluded>[^\W\d_]\w\S*|[^\W\d\x00-\x7f])(?!\S)  # not -c, -5 or --force
      | [^\s"“”]+""",
    re.VERBOSE | re.IGNORECASE,
)
_SIDES: dict[str, Side] = {"said": "said", "shown": "shown"}


@dataclass
class Clause:
    text: str = ""
    """All its words, those of its phrases too."""
    phrases: list[str] = field(default_factory=list)

    @property
    def only_phrases(self) -> bool:
        return len(tokens(self.text)) == sum(len(tokens(phrase)) for phrase in self.phrases)


@dataclass
class Query:
    clauses: dict[Side, Clause]
    excluded: list[str]


def parse_query(text: str) -> Query:
    """`said:` and `shown:` apply to everything up to the next of them."""
    text = checked_text(text)
    query = Query({}, [])
    side: Side = "any"
    for part in _PART.finditer(text):
        words = part["phrase"] or part["excluded"] or part[0]
        if part["side"]:
            side = _SIDES.get(part["side"].casefold(), side)
        elif not tokens(words):
            continue
        elif part["minus"] or part["excluded"]:
            query.excluded.append(words)
        else:
            clause = query.clauses.setdefault(side, Clause())
            clause.text = f"{clause.text} {words}".strip()
            clause.phrases += [words] * bool(part["phrase"])
    return query if query.clauses else Query({"any": Clause(text)}, [])


def plain_query(text: str) -> Query:
    """A question as a person asks it, in which no sign is an operator."""
    return Query({"any": Clause(checked_text(text))}, [])


def checked_text(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise VidenceError("too_large", "search", f"The text is over the limit of {MAX_CHARACTERS} characters.")
    if not text.strip():
        raise invalid("There is nothing to look for. Give some words.")
    return text.encode(errors="replace").decode()  # a command line can hold bytes that are not text
