"""The text of a stranger's PDF.

pdfium unpacks whatever a file asks for, and no timer interrupts it. So this module runs itself as
a process of its own, within limits.
"""

import json
import resource
import signal
import subprocess
import sys
from itertools import islice

from nightdesk.outcomes import Held

PAGES = 20  # enough to tell what it is about
SECONDS = 30  # of CPU time
MEGABYTES = 400


def read_pdf(data: bytes) -> tuple[dict[str, str], list[str]]:
    """Its metadata, and the text of its first pages."""
    # -P keeps this folder's modules from hiding others of the same name.
    done = subprocess.run([sys.executable, "-P", __file__], input=data, capture_output=True)
    if done.returncode < 0 or b"MemoryError" in done.stderr:
        cause = f"over {SECONDS} s" if done.returncode == -signal.SIGKILL else "too much memory"
        raise Held(f"Reading the PDF took {cause}.")
    if done.returncode:
        why = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Held(f"The PDF cannot be opened: {why}")
    about, pages = json.loads(done.stdout)
    return about, pages


def _main() -> None:
    import pypdfium2

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MEGABYTES * 10**6,) * 2)
    try:
        document = pypdfium2.PdfDocument(sys.stdin.buffer.read())
        pages = [sheet.get_textpage().get_text_bounded() for sheet in islice(document, PAGES)]
    except pypdfium2.PdfiumError as error:
        sys.exit(str(error))
    json.dump([document.get_metadata_dict(), pages], sys.stdout)


if __name__ == "__main__":
    _main()
