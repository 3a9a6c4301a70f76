"""The parse stage: check a stored file and render it, into private storage."""

from dataclasses import replace

from nightdesk.files import features, instalments, pages, slots, unpacking
from nightdesk.files.reading import is_archive, opened
from nightdesk.files.slots import Slot
from nightdesk.outcomes import Held
from nightdesk.parsing import Artwork, Column, Crossword, File
from nightdesk.parsing.files import Content
from nightdesk.parsing.registry import Parsers
from nightdesk.project import Project
from nightdesk.store import items
from nightdesk.store.facts import StoredRendition, Work
from nightdesk.store.items import Item
from nightdesk.text import counted, one_line


class Parse:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._parsers = Parsers(project.home)
        self._features = project.db.query(features.load).values()

    def __call__(self, item: Item) -> str:
        from nightdesk.files.rendering import render  # libvips must not start before a fork

        assert item.original
        slot, defaults = slots.find(item, self._features), self._project.settings.files
        widths = (slot and slot.feature.widths) or defaults.widths
        formats = (slot and slot.feature.formats) or defaults.formats
        file = File(self._project.originals.path(item.original), item.name)
        if is_archive(file, self._parsers):
            unpacking.unzip(self._project, item, file, self._features)
        with opened(file, self._parsers) as (parser, content):
            if slot and self._has_days_for_pages(item, slot, content):
                unpacking.split(self._project, item, slot, pages.each(file, content))
            if isinstance(content, Crossword) and (flaws := content.flaws()):
                raise Held(" ".join(flaws))
            work = _describe(content)
            renditions = list(render(content, widths, formats))
        stored = [
            StoredRendition(
                *(each.name, each.role, each.page, each.format, each.width, each.height),
                hash=self._project.renditions.keep(each.data),
                bytes=len(each.data),
            )
            for each in renditions
        ]
        with self._project.db.write(item.lock) as tx:
            items.add_facts(tx, item, work=replace(work, renditions=stored))
        made = counted(len(renditions), "rendition")
        return f"Read it as {work.kind}, by the parser {parser}, and made {made}."

    def _has_days_for_pages(self, item: Item, slot: Slot, content: Content) -> bool:
        """What was published whole stays so when it is rendered again."""
        is_asked = item.facts.split or slot.feature.pages == features.DAYS
        return (
            is_asked
            and pages.count(content) > 1
            and not self._project.db.query(instalments.place_of, item.id)
        )


def _describe(content: Content) -> Work:
    """What the later stages need to know."""
    from nightdesk.files.puzzles.ipuz import clue_html

    if isinstance(content, Artwork):
        return Work("artwork", pages=[(p.width, p.height, p.pixels) for p in content.pages])
    if isinstance(content, Column):
        return Work("column", content.headline, html=content.html)
    if not isinstance(content, Crossword):
        return Work("sudoku", one_line(content.title, 200))
    return Work(
        "crossword",
        one_line(content.title, 200),
        author=one_line(content.author),
        copyright=one_line(content.copyright),
        notes=one_line(content.notes, len(content.notes)),
        squares=(content.width, content.height),
        clues=[
            (c.direction, c.label or c.number, clue_html(c), c.enumeration) for c in content.clues
        ],
    )
