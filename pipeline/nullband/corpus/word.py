"""The text of a Word file, which is a zip archive of XML parts that link to each other."""

import posixpath
from io import BytesIO
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser, fromstring
from zipfile import ZipFile

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MARGINS = ("/header", "/footer", "/footnotes", "/endnotes")
_MARKS = {f"{_WORD}p": "\n", f"{_WORD}br": "\n", f"{_WORD}tab": " ", f"{_WORD}noBreakHyphen": "-"}


def word_text(data: bytes) -> str:
    """The body with its tables and text boxes, then headers, footers and notes."""
    with ZipFile(BytesIO(data)) as archive:
        [body] = _linked(archive, "", "/officeDocument")
        return "".join(
            _MARKS.get(node.tag) or node.text or ""
            for part in (body, *_linked(archive, body, _MARGINS))
            for node in _parse(archive.read(part)).iter()
            if node.tag in _MARKS or node.tag == f"{_WORD}t"
        )


def _linked(archive: ZipFile, part: str, kinds: str | tuple[str, ...]) -> list[str]:
    """The parts of these kinds that `part` links to, each once. "" is the archive itself."""
    folder, name = posixpath.split(part)
    links = posixpath.join(folder, "_rels", f"{name}.rels")
    if links not in archive.namelist():
        return []
    targets = (
        posixpath.normpath(posixpath.join("/", folder, link.attrib["Target"])).lstrip("/")
        for link in _parse(archive.read(links))
        if link.get("Type", "").endswith(kinds)
    )
    return list(dict.fromkeys(targets))


class _NoDoctype(TreeBuilder):
    """Word writes none, and the entities of one could expand far past the limit on size."""

    def doctype(self, *declared: str | None) -> None:
        raise ValueError("a Word part has no document type")


def _parse(xml: bytes) -> Element:
    return fromstring(xml, XMLParser(target=_NoDoctype()))
