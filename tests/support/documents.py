"""Word documents, as small as Word's format allows."""

import io
import zipfile

_NAMESPACE = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def docx(*paragraphs, parts=None):
    """A paragraph is a text, a style with its text, or XML."""

    def xml(paragraph):
        style, text = paragraph if isinstance(paragraph, tuple) else ("Normal", paragraph)
        plain = f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr>{run(text)}</w:p>'
        return text if text.startswith("<") else plain

    body = f"<w:document {_NAMESPACE}><w:body>{''.join(map(xml, paragraphs))}</w:body></w:document>"
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as package:
        for name, content in ({"word/document.xml": body} | (parts or {})).items():
            package.writestr(name, content)
    return data.getvalue()


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"
