"""Columns as Word documents (.docx)."""

import zipfile

from nightdesk.outcomes import Held
from nightdesk.parsing import Column, File, FileParser
from nightdesk.parsing.archives import open_zip

STYLES = "p[style-name='Title'] => h1:fresh\nr[style-name='Emphasis'] => em"


def read(file: File) -> Column:
    import mammoth  # slow to import, and of no use to other parsers

    open_zip(file).close()
    with file.path.open("rb") as raw:
        try:
            # Pictures are left out, and so are never unpacked.
            result = mammoth.convert_to_html(
                raw, style_map=STYLES, include_embedded_style_map=False, convert_image=lambda _: []
            )
        except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
            raise Held("The file is not a Word document that can be read.") from error
    return Column.from_html(result.value)


parser = FileParser(
    claims=lambda file: file.suffix == ".docx",
    read=read,
    is_whole=lambda file: zipfile.is_zipfile(file.path),
)
