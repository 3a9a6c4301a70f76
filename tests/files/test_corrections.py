"""What may replace the live version, and which of two versions is the later."""

import pytest

from nightdesk.demo import works
from tests.files import samples
from tests.files.test_publishing import ONE, TWO, renditions_of, shown


@pytest.mark.parametrize("ending", ["_solved.png", "_AnswerKey.png"])
def test_a_solution_does_not_replace_its_puzzle(desk, ending):
    puzzle, solution = desk.send(desk.name(), ONE), desk.send(desk.name(ending), TWO)
    assert (shown(desk), shown(desk, "solution")) == (
        renditions_of(puzzle),
        renditions_of(solution),
    )


@pytest.mark.parametrize(
    ("ending", "data", "why"),
    [
        ("-notes.txt", b"Hi Sue\n\nPlease pay.", "a column of text, but file 1"),
        (".sdk", works.SUDOKU.encode(), "a sudoku, but file 1"),
        (" maze solution.png", TWO, "suggests the solution part"),
    ],
    ids=["column", "puzzle", "solution in a title"],
)
def test_a_file_unlike_the_live_one_is_held_until_someone_vouches_for_it(desk, ending, data, why):
    first, other = desk.send(desk.name(), ONE), desk.send(desk.name(ending), data)
    assert (other.state, why in other.reason) == ("held", True)
    desk.add_features("code,forum\nowl,Comics")
    desk.reconsider()
    desk.run()
    assert (desk.states(), shown(desk)) == (["published", "held"], renditions_of(first))
    desk.command("retry", other.id)
    desk.run()
    assert shown(desk) == renditions_of(other)


def test_a_column_may_have_a_part_word_in_its_title(desk):
    desk.send(desk.name(".docx"), samples.zipped("word/document.xml", samples.DOCX))
    desk.land(desk.name(" The key to a happy marriage.txt"), b"The key\n\nBe nice.")
    desk.look()
    desk.run()
    (post,) = desk.posts()
    assert (post.title, "Solution" in post.html) == ("Night Owl: The key", False)
