"""ZIP and XML, as several formats use them, with the limits that strangers' files need."""

import zipfile

from lxml import etree

from nightdesk.outcomes import Held
from nightdesk.parsing.files import MAX_DATA_BYTES, File

ZIP = b"PK\x03\x04"


def open_zip(file: File) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(file.path)
    except zipfile.BadZipFile as error:
        raise Held("The file is damaged: it should be a ZIP archive inside.") from error
    # zipfile never unpacks more than an entry declares.
    if sum(entry.file_size for entry in archive.infolist()) > 2 * MAX_DATA_BYTES:
        archive.close()
        raise Held(f"The file unpacks to over {2 * MAX_DATA_BYTES // 10**6} MB.")
    return archive


def parse_xml(data: bytes) -> etree._Element:
    """Without namespaces. Entities that the file defines are not expanded."""
    # Crossword programs write &nbsp; without declaring it.
    data = data.lstrip().replace(b"&nbsp;", b"&#160;")
    try:
        root = etree.fromstring(data, etree.XMLParser(resolve_entities=False, remove_comments=True))
    except etree.XMLSyntaxError as error:
        raise Held(f"The file is not well-formed XML: {error.msg}.") from error
    for element in root.iter(etree.Element):
        element.tag = etree.QName(element).localname
    return root


def is_whole_xml(data: bytes) -> bool:
    try:
        parse_xml(data)
    except Held:
        return False
    return True
