"""Archives, OpenDocument workbooks and Parquet files, as bytes."""

import io
import zipfile

import pyarrow.parquet as pq


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def ods(rows_xml):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="Dogs">{rows_xml}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<m/>", "content.xml": content})


def ods_row(cells, rows=1, columns=1):
    def cell(value):
        kind = "string" if isinstance(value, str) else "float"
        stored = "" if kind == "string" else f'office:value="{value}"'
        return (
            f'<table:table-cell table:number-columns-repeated="{columns}" {stored} '
            f'office:value-type="{kind}"><text:p>{value}</text:p></table:table-cell>'
        )

    inner = "".join(map(cell, cells)) or '<table:table-cell table:number-columns-repeated="1024"/>'
    return f'<table:table-row table:number-rows-repeated="{rows}">{inner}</table:table-row>'


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    return file.getvalue()
