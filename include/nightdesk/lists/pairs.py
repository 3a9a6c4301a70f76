"""Reading a list that has just two columns: a name, and a few words about it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from nightdesk.outcomes import BadInput
from nightdesk.sheets import Register, read_table
from nightdesk.text import one_line


def read_file(
    path: Path, headings: Mapping[str, Sequence[str]], check: Callable[[str], str], longest: int
) -> Register[tuple[str, str]]:
    """The first column as `check` returns it, with the second."""
    first, second, *_ = headings
    table, found, problems = read_table(path, headings, required=[first]), {}, []
    for line in table.lines:
        try:
            if line.surplus:
                raise BadInput("it has more cells than the header")
            if len(words := one_line(line.cells.get(second, ""))) > longest:
                raise BadInput(f"its {second} is longer than {longest} characters")
            found[check(line.cells[first])] = words
        except BadInput as problem:
            problems.append(line.problem(str(problem).removesuffix(".")))
    return Register(list(found.items()), problems, table.ignored, table.notes)
