"""Sudoku, and the proof that each has exactly one solution."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from nightdesk.outcomes import Held

MAX_PUZZLES = 1000
# The hardest known puzzles take a few thousand.
MAX_STEPS = 200_000
FEWEST_GIVENS = 17  # no puzzle with fewer has only one solution

# An exact cover: writing a digit in a square meets four of the 324 needs, each to be met once.
_MEETS = [
    (square, 81 + row * 9 + digit, 162 + column * 9 + digit, 243 + box * 9 + digit)
    for square in range(81)
    for row, column in [divmod(square, 9)]
    for box in [row // 3 * 3 + column // 3]
    for digit in range(9)
]
_Options = dict[int, set[int]]


@dataclass(frozen=True)
class Sudoku:
    puzzles: list[str]  # 81 digits each, with 0 for a blank
    solutions: list[str]
    title: str = ""

    @classmethod
    def solved(cls, puzzles: Sequence[str], title: str = "") -> "Sudoku":
        if not 0 < len(puzzles) <= MAX_PUZZLES:
            raise Held(f"A file must have 1 to {MAX_PUZZLES:,} puzzles. This has {len(puzzles):,}.")
        names = [
            f"Puzzle {n + 1}" if len(puzzles) > 1 else "The puzzle" for n in range(len(puzzles))
        ]
        return cls(list(puzzles), list(map(_only_solution, puzzles, names)), title)


def _only_solution(puzzle: str, name: str) -> str:
    options: _Options = {need: set() for need in range(324)}
    for move, needs in enumerate(_MEETS):
        for need in needs:
            options[need].add(move)
    givens = [square * 9 + int(digit) - 1 for square, digit in enumerate(puzzle) if digit != "0"]
    for move in givens:
        if any(need not in options for need in _MEETS[move]):
            row, column = divmod(move // 9, 9)
            raise Held(
                f"{name} has no solution: the {move % 9 + 1} in row {row + 1}, "
                f"column {column + 1} repeats another."
            )
        _play(options, move)
    if len(givens) < FEWEST_GIVENS:
        raise Held(f"{name} has no unique solution: it gives only {len(givens)} digits.")
    try:
        found = list(islice(_search(options, givens, iter(range(MAX_STEPS))), 2))
    except TimeoutError:
        raise Held(
            f"{name} could not be proved to have one solution in the time allowed."
        ) from None
    if len(found) != 1:
        raise Held(f"{name} has {'more than one' if found else 'no'} solution.")
    return found[0]


def _search(options: _Options, played: list[int], steps: Iterator[int]) -> Iterator[str]:
    if not options:
        yield "".join(str(move % 9 + 1) for move in sorted(played))
        return
    if next(steps, None) is None:
        raise TimeoutError
    fewest = min(options.values(), key=len)
    for move in list(fewest):
        removed = _play(options, move)
        yield from _search(options, [*played, move], steps)
        _take_back(options, move, removed)


def _play(options: _Options, move: int) -> list[set[int]]:
    removed = []
    for need in _MEETS[move]:
        for rival in options[need]:
            for other in _MEETS[rival]:
                if other != need:
                    options[other].remove(rival)
        removed.append(options.pop(need))
    return removed


def _take_back(options: _Options, move: int, removed: list[set[int]]) -> None:
    for need in reversed(_MEETS[move]):
        options[need] = removed.pop()
        for rival in options[need]:
            for other in _MEETS[rival]:
                if other != need:
                    options[other].add(rival)
