"""Why a page's text may differ from what a person sees."""

from enum import StrEnum


class Doubt(StrEnum):
    """The value is for the model, at a passage's head or a picture's place. The name is a remark's key."""

    OCR = "[Read from a scan by OCR. Words and numbers may be wrong.]"
    LAYOUT = "[Doubtful page. Words or numbers may be missing or out of place.]"
    PICTURE = "[There is also a picture here, which was not read.]"
