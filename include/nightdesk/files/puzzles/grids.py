"""Pictures of crossword and sudoku grids, empty and solved."""

from collections.abc import Callable
from functools import cache

import pyvips
from PIL import Image, ImageDraw, ImageFont

from nightdesk.outcomes import Held
from nightdesk.parsing import Crossword, Picture, Square
from nightdesk.parsing.imaging import scaled

BLACK, GREY, SHADE, WHITE = 0, 95, 215, 255
# A small grid is not blown up beyond this many pixels a square.
LARGEST_SQUARE = 130
# The weights of lines, as shares of a square.
HAIRLINE, OUTLINE, BAR = 0.02, 0.06, 0.11


class Canvas:
    """A drawing surface measured in squares."""

    def __init__(self, columns: int, rows: int, width: int) -> None:
        # Drawn at twice the size, since Pillow does not smooth circles.
        self.unit = 2 * max(round(width / (columns + 0.2)), 8)
        self.margin = 2 * round(self.unit / 20)
        across, down = (side * self.unit + 2 * self.margin for side in (columns, rows))
        self.image = Image.new("L", (across, down), WHITE)
        self.pen = ImageDraw.Draw(self.image)

    def at(self, *squares: float) -> list[int]:
        return [round(self.margin + value * self.unit) for value in squares]

    def rule(self, x0: float, y0: float, x1: float, y1: float, weight: float) -> None:
        reach = max(round(weight * self.unit / 2), 1)
        left, top, right, bottom = self.at(x0, y0, x1, y1)
        cap = min(reach, round(OUTLINE * self.unit / 2))  # a bar must not stick out of the grid
        wide, high = (reach, cap) if left == right else (cap, reach)
        self.pen.rectangle((left - wide, top - high, right + wide - 1, bottom + high - 1), BLACK)

    def write(self, x: float, y: float, text: str, size: float, anchor: str) -> None:
        font = _font(max(round(size * self.unit), 4), plain=text.isascii())
        if (length := font.getlength(text)) > 0.86 * self.unit:  # a rebus
            font = _font(max(int(font.size * 0.86 * self.unit / length), 4), plain=text.isascii())
        left, top = self.at(x, y)
        self.pen.text((left, top), text, BLACK, font, anchor)

    def finish(self, width: int) -> pyvips.Image:
        pixels = pyvips.Image.new_from_memory(self.image.tobytes(), *self.image.size, 1, "uchar")
        return scaled(pixels.copy(interpretation="b-w"), width / self.image.width)


@cache
def _font(size: int, *, plain: bool) -> ImageFont.FreeTypeFont:
    """Pillow's own font is always there, but has only ASCII."""
    try:
        font = ImageFont.load_default(size) if plain else ImageFont.truetype("DejaVuSans.ttf", size)
    except OSError:
        raise Held("Its letters need the font DejaVu Sans, which is not installed here.") from None
    assert isinstance(font, ImageFont.FreeTypeFont)
    return font


def crossword(puzzle: Crossword, *, solved: bool) -> Picture:
    def paint(canvas: Canvas) -> None:
        hidden = puzzle.diagramless and not solved  # finding the blocks is the puzzle
        squares = dict.fromkeys(puzzle.squares, Square()) if hidden else puzzle.squares
        for (x, y), square in squares.items():
            _fill(canvas, x, y, square, solved)
        for (x, y), square in squares.items():
            sides = {"T": (0, 0, 1, 0), "B": (0, 1, 1, 1), "L": (0, 0, 0, 1), "R": (1, 0, 1, 1)}
            beyond = {"T": (x, y - 1), "B": (x, y + 1), "L": (x - 1, y), "R": (x + 1, y)}
            for side, (x0, y0, x1, y1) in sides.items():
                weight = (
                    BAR if side in square.bars else HAIRLINE if beyond[side] in squares else OUTLINE
                )
                canvas.rule(x + x0, y + y0, x + x1, y + y1, weight)

    return _picture(puzzle.width, puzzle.height, paint)


def _fill(canvas: Canvas, x: int, y: int, square: Square, solved: bool) -> None:
    if square.block or square.shaded:
        canvas.pen.rectangle(canvas.at(x, y, x + 1, y + 1), BLACK if square.block else SHADE)
    if square.circled:
        canvas.pen.ellipse(canvas.at(x, y, x + 1, y + 1), outline=GREY, width=canvas.unit // 45 + 1)
    if square.number:
        if square.circled:  # the number interrupts the circle
            corner = canvas.at(x, y, x + 0.1 + 0.15 * len(square.number), y + 0.32)
            canvas.pen.rectangle(corner, SHADE if square.shaded else WHITE)
        canvas.write(x + 0.08, y + 0.09, square.number, 0.26, "lt")
    if solved or square.given:
        canvas.write(x + 0.5, y + 0.6, square.answer, 0.56, "mm")


def sudoku(puzzle: str, shown: str) -> Picture:
    """`shown` is the puzzle again, or its solution."""

    def paint(canvas: Canvas) -> None:
        for index, (given, digit) in enumerate(zip(puzzle, shown, strict=True)):
            y, x = divmod(index, 9)
            if given != "0" and shown != puzzle:
                canvas.pen.rectangle(canvas.at(x, y, x + 1, y + 1), SHADE)
            if digit != "0":
                canvas.write(x + 0.5, y + 0.5, digit, 0.62, "mm")
        for line in range(10):
            weight = HAIRLINE if line % 3 else OUTLINE
            canvas.rule(line, 0, line, 9, weight)
            canvas.rule(0, line, 9, line, weight)

    return _picture(9, 9, paint)


def _picture(columns: int, rows: int, paint: Callable[[Canvas], None]) -> Picture:
    def draw(width: int) -> pyvips.Image:
        canvas = Canvas(columns, rows, width)
        paint(canvas)
        return canvas.finish(width)

    return Picture(columns + 0.2, rows + 0.2, draw, pixels=columns * LARGEST_SQUARE)
