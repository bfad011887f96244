"""The least that makes a PDF, a Word file, a deck and a workbook."""

import struct
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

SCHEMAS = "http://schemas.openxmlformats.org"
LINKS = f"{SCHEMAS}/officeDocument/2006/relationships"


def pdf(*pages, encrypted=False):
    """Each page is a list of lines, or one line. One with none is as a scan: a grey box."""
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for page in pages:
        lines = [page] if isinstance(page, str) else page
        shown = "".join(f"<{line.encode('latin-1').hex()}> ' " for line in lines)
        stream = f"BT /F 10 Tf 14 TL 60 700 Td {shown} ET" if lines else "0.5 g 50 50 500 700 re f"
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
        resources = "/MediaBox [0 0 612 792] /Resources << /Font << /F 3 0 R >> >>"
        objects.append(f"<< /Type /Page /Parent 2 0 R {resources} /Contents {len(objects)} 0 R >>")
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects[1] = f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>"
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    lock = (
        f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'11' * 32}> /U <{'22' * 32}> >> /ID [<00> <00>]"
    )
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R {lock if encrypted else ''} >>"
    return f"{body}xref\n0 {len(objects) + 1}\n{table}{trailer}\nstartxref\n{len(body)}\n%%EOF".encode()


def archive(parts):
    with ZipFile(buffer := BytesIO(), "w", ZIP_DEFLATED) as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return buffer.getvalue()


def links(*targets):
    """Each is a kind and a path."""
    each = (
        f'<Relationship Id="r{n}" Type="{LINKS}/{kind}" Target="{to}"/>'
        for n, (kind, to) in enumerate(targets)
    )
    return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{"".join(each)}</Relationships>'


def docx(heading, *clauses):
    """Word numbers the clauses by itself, as 第1条."""
    word = f'xmlns:w="{SCHEMAS}/wordprocessingml/2006/main"'
    numbered = '<w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr>'
    paragraphs = [('<w:outlineLvl w:val="0"/>', heading), *((numbered, clause) for clause in clauses)]
    body = "".join(f"<w:p><w:pPr>{how}</w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>" for how, text in paragraphs)
    level = '<w:start w:val="1"/><w:numFmt w:val="decimal"/><w:lvlText w:val="第%1条"/>'
    return archive(
        {
            "_rels/.rels": links(("officeDocument", "word/document.xml")),
            "word/_rels/document.xml.rels": links(("numbering", "numbering.xml")),
            "word/document.xml": f"<w:document {word}><w:body>{body}</w:body></w:document>",
            "word/numbering.xml": f'<w:numbering {word}><w:abstractNum w:abstractNumId="0">'
            f'<w:lvl w:ilvl="0">{level}</w:lvl></w:abstractNum>'
            '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num></w:numbering>',
        }
    )


def pptx(*slides):
    spaces = f'xmlns:p="{SCHEMAS}/presentationml/2006/main" xmlns:a="{SCHEMAS}/drawingml/2006/main"'
    listed = "".join(f'<p:sldId id="{256 + n}" r:id="r{n}"/>' for n in range(len(slides)))
    paths = [f"slides/slide{n}.xml" for n in range(len(slides))]
    return archive(
        {
            "_rels/.rels": links(("officeDocument", "ppt/presentation.xml")),
            "ppt/_rels/presentation.xml.rels": links(*(("slide", path) for path in paths)),
            "ppt/presentation.xml": f'<p:presentation {spaces} xmlns:r="{LINKS}">'
            f"<p:sldIdLst>{listed}</p:sldIdLst></p:presentation>",
        }
        | {
            f"ppt/{path}": f"<p:sld {spaces}><p:cSld><p:spTree><p:sp><p:txBody><a:p><a:r><a:t>{text}</a:t>"
            "</a:r></a:p></p:txBody></p:sp></p:spTree></p:cSld></p:sld>"
            for path, text in zip(paths, slides, strict=True)
        }
    )


def xlsx(**sheets):
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer := BytesIO())
    return buffer.getvalue()


def encrypted_office_file():
    """An OLE file with the two streams, here empty, in which Office wraps a file that has a password."""
    free, end = -1, -2

    def entry(name, kind, right=free, child=free):
        name = f"{name}\0".encode("utf-16-le")
        return struct.pack(
            "<64sHBBiii36xiQ", name, len(name), kind, 1, free, right, child, end * bool(kind), 0
        )

    numbers = (62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, end, 0, end, 0, 0, *[free] * 108)
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H6x118i", *numbers)
    entries = [
        entry("Root Entry", 5, child=1),
        entry("EncryptionInfo", 2, right=2),
        entry("EncryptedPackage", 2),
    ]
    return header + struct.pack("<128i", -3, end, *[free] * 126) + b"".join(entries) + entry("", 0)
