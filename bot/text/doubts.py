"""Why a page's text may differ from what a person sees."""

from enum import StrEnum


class Doubt(StrEnum):
    """The value is for the model, and heads the page's passages. The name is the key of a remark."""

    OCR = "[Read from a scan by OCR. Words and numbers may be wrong.]"
    LAYOUT = "[Doubtful page. Words or numbers may be missing or out of place.]"
    PICTURE = "[This page also has a picture, which was not read.]"
