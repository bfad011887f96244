"""Why a page's text may differ from what a person sees."""

from enum import StrEnum


class Doubt(StrEnum):
    """A reason to doubt a page. The model reads the value, and the name is the key of a remark."""

    OCR = "[Read from a scan by OCR. Words and numbers may be wrong.]"
    LAYOUT = "[Doubtful page. Words or numbers may be missing or out of place.]"
    PICTURE = "[There is also a picture here, which was not read.]"
