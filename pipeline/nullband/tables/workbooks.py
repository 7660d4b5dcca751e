"""The sheet of a workbook that holds the table."""

import re
import zipfile
from collections.abc import Sequence
from io import BytesIO
from xml.etree import ElementTree

from nullband.core import limits
from nullband.core.errors import NullbandError, require, some
from nullband.core.files import check_unpacked
from nullband.tables.cells import as_cell
from nullband.tables.layout import Row, find_named_header

ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")


def sheet_rows(data: bytes, name: str, wanted: Sequence[str]) -> list[Row]:
    """The first visible sheet with the wanted header, or else the one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    sheets: dict[str, list[Row]] = {}
    narrow: dict[str, list[Row]] = {}
    try:
        if data.startswith(ZIP):
            check_unpacked(data, name, limits.WORKBOOK_UNPACKED_BYTES)
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        for title in (
            s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible
        ):
            grid = book.get_sheet_by_name(title).to_python(skip_empty_area=False)
            rows = [(n, list(map(as_cell, cells))) for n, cells in enumerate(grid, 1)]
            rows = [row for row in rows if any(map(str.strip, row[1]))]
            if find_named_header(rows, wanted) is not None:
                sheets = {title: rows}
                break
            if rows:
                wide = any(sum(map(bool, cells)) > 1 for _, cells in rows)
                (sheets if wide else narrow)[title] = rows
        require(
            len(sheets) < 2,
            f"{name} has tables on several sheets ({', '.join(sheets)}). Save the one to read "
            "alone.",
        )
        title, rows = next(iter((sheets or narrow).items()), ("", []))
    except (CalamineError, zipfile.BadZipFile):
        raise NullbandError(f"{name} is not a readable workbook. Save it again as .xlsx.") from None
    if cells := _uncalculated(data, title):
        raise NullbandError(
            f"{name} has formulas with no stored value ({some(cells)}), as when a program wrote "
            "the file. Open it in a spreadsheet and save it, which stores their values."
        )
    return rows


def _uncalculated(data: bytes, title: str) -> list[str]:
    """The cells whose formula has no result. Calamine reads them as empty, and does not tell."""
    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            sheet = archive.read(_sheet_path(archive, title))
        if not _FORMULA.search(sheet):
            return []
        found = []
        for _, cell in ElementTree.iterparse(BytesIO(sheet)):
            if cell.tag.endswith("}row"):
                cell.clear()
            elif cell.tag.endswith("}c") and cell.find("{*}f") is not None:
                stored = cell.findtext("{*}v")
                if stored is None or not (stored or cell.get("t") == "str"):
                    found.append(cell.get("r", "a cell"))
    except (KeyError, zipfile.BadZipFile, ElementTree.ParseError):  # .xls, .xlsb or .ods
        return []
    return found


def _sheet_path(archive: zipfile.ZipFile, title: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    link_of = {
        sheet.get("name"): value
        for sheet in book.iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }
    target = {link.get("Id"): link.get("Target", "") for link in links}[link_of[title]]
    return target[1:] if target.startswith("/") else f"xl/{target}"
