"""What Word works out as it lays a page out: the columns of a table, and numbers."""

from knowq.documents.reader import read_document
from tests.support.documents import docx, run

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def lines(*body, **parts):
    parts = {f"word/{name}.xml": f"<w:{name} {W}>{xml}</w:{name}>" for name, xml in parts.items()}
    blocks = read_document(docx(*body, parts=parts), "a.docx").blocks
    return [line for block in blocks for line in block.lines]


def val(tag, value):
    return f'<w:{tag} w:val="{value}"/>'


def cell(text, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr><w:p>{run(text)}</w:p></w:tc>"


def test_each_value_stays_in_its_column():
    rows = [
        cell("Site") + cell("Day") + cell("Night"),
        cell("Quay", val("vMerge", "restart")) + cell("Shut", val("gridSpan", 2)),
        f"{cell('', '<w:vMerge/>')}<w:sdt><w:sdtContent>{cell('1|2')}</w:sdtContent></w:sdt>",
        f"<w:trPr>{val('gridBefore', 2)}</w:trPr>{cell('40')}",
    ]
    assert lines(f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>") == [
        *("Site | Day | Night", "Quay | Shut | Shut", "Quay | 1|2", " |  | 40"),
    ]


def test_clauses_have_their_numbers():
    forms = [(4, "decimal", "%1."), (1, "decimal", "%1.%2"), (1, "lowerRoman", "(%3)")]
    levels = "".join(
        f'<w:lvl w:ilvl="{at}">{val("start", n)}{val("numFmt", form)}{val("lvlText", text)}</w:lvl>'
        for at, (n, form, text) in enumerate(forms)
    )
    anew = f'<w:lvlOverride w:ilvl="0">{val("startOverride", 1)}</w:lvlOverride>'
    numbering = f'<w:abstractNum w:abstractNumId="7">{levels}</w:abstractNum>' + "".join(
        f'<w:num w:numId="{n}">{val("abstractNumId", 7)}{own}</w:num>'
        for n, own in ((1, ""), (2, anew))
    )

    def place(level, list_id=1):
        return f"<w:pPr><w:numPr>{val('ilvl', level)}{val('numId', list_id)}</w:numPr></w:pPr>"

    def clause(text, *where):
        return f"<w:p>{place(*where)}{run(text)}</w:p>"

    styles = (
        f'<w:style w:styleId="Base">{place(0)}</w:style>'
        f'<w:style w:styleId="H">{val("name", "heading 1")}{val("basedOn", "Base")}</w:style>'
    )
    body = [("H", "Pay"), clause("Due", 1), clause("Net", 2), clause("Gross", 2), "Aside"]
    body += [clause("Late", 1), clause("Fee", 2), clause("Term", 0), clause("Annex", 0, 2)]
    assert lines(*body, numbering=numbering, styles=styles) == [
        *("4. Pay", "4.1 Due", "(i) Net", "(ii) Gross", "Aside"),
        *("4.2 Late", "(i) Fee", "5. Term", "1. Annex"),
    ]


def test_text_is_never_taken_for_markup():
    texts = ["# of pumps", "a *b* _c_ <b>d</b> `e` &amp; ~~f~~", "> 5", "C:\\*.txt"]
    xml = (each.replace("&", "&amp;").replace("<", "&lt;") for each in texts)
    assert lines(*xml) == texts
