"""Recognises the text of a scanned page, on this machine. It runs in a child process of its own."""

import os
from functools import cache
from importlib import import_module
from importlib.resources import files
from statistics import fmean, median
from typing import Any

import numpy as np
import pypdfium2
from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE, FPDF_PAGEOBJ_TEXT

LONG_SIDE = 1750  # pixels, which is 150 dpi for A4
MIN_OUTLINES = 20  # a page with no picture and fewer drawn shapes holds no writing
SURE = 0.9  # a page scores about 0.99 when it is upright, and 0.7 when it is upside down
MIN_SCORE = 0.5
MARGIN = 0.08  # of the page's height

_MODELS = {
    "Det": "PP-OCRv6_det_small.onnx",
    "Rec": "PP-OCRv6_rec_small.onnx",
    "Cls": "ch_ppocr_mobile_v2.0_cls_mobile.onnx",
}


def recognise(data: bytes, number: int) -> str:
    """Returns the text of a PDF's page, whichever way up it was scanned."""
    with pypdfium2.PdfDocument(data) as pdf:
        page = pdf[number - 1]
        kinds = [drawn.type for drawn in page.get_objects()]
        if FPDF_PAGEOBJ_IMAGE not in kinds and len(kinds) < MIN_OUTLINES:
            return ""
        for typed in list(page.get_objects([FPDF_PAGEOBJ_TEXT], max_depth=1)):
            if not MARGIN < typed.get_bounds()[1] / page.get_height() < 1 - MARGIN:
                page.remove_obj(typed)  # a scanner's stamp goes, as any running footer does
        picture = page.render(scale=LONG_SIDE / max(page.get_size())).to_numpy().copy()
    found = _engine()(picture)
    if found.txts and _is_sideways(found):
        found = _engine()(picture := np.rot90(picture).copy())
    if found.txts and fmean(found.scores) < SURE:
        turned = _engine()(np.rot90(picture, 2).copy())
        found = max(found, turned, key=lambda each: fmean(each.scores or [0]))
    return _text(found) if found.txts else ""


@cache
def _engine() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before the import, or onnxruntime reports to Microsoft
    # With the paths of the models that come in its package, it downloads none.
    models = {
        f"{step}.model_path": str(files("rapidocr") / "models" / name) for step, name in _MODELS.items()
    }
    options = {
        "Global.use_cls": False,  # it turns single lines, and so hides that the page is upside down
        "Global.text_score": 0,
        "EngineConfig.onnxruntime.intra_op_num_threads": 1,
    }
    return import_module("rapidocr").RapidOCR(params=models | options)


def _is_sideways(found: Any) -> bool:
    width, height = np.ptp(found.boxes, axis=1).sum(axis=0)
    return bool(height > width)


def _text(found: Any) -> str:
    """Puts the pieces in lines, after taking out the page's tilt."""
    tilt = median((right[1] - left[1]) / max(right[0] - left[0], 1) for left, right, *_ in found.boxes)
    height = median(box[3][1] - box[0][1] for box in found.boxes)
    pieces = sorted(
        (box[:, 1].mean() - tilt * box[:, 0].mean(), box[0][0], text)
        for box, text, score in zip(found.boxes, found.txts, found.scores, strict=True)
        if score >= MIN_SCORE
    )
    lines: list[list[tuple[float, str]]] = []
    level = -height
    for y, x, text in pieces:
        if not lines or y - level > height / 2:
            lines.append([])
            level = y
        lines[-1].append((x, text))
    return "\n".join(" | ".join(text for _, text in sorted(line)) for line in lines)
