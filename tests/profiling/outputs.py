"""What the report and the workbook show of a clustering."""

import io
from itertools import takewhile

import lxml.html
import openpyxl
import pandas as pd

from tests.export.files import saved_report, saved_workbook


class Workbook:
    """A saved workbook. Each sheet has some sentences, an empty row, and then a table."""

    def __init__(self, clustering):
        self.book = openpyxl.load_workbook(io.BytesIO(saved_workbook(clustering)))

    def sentences(self, sheet):
        return [row[0] for row in takewhile(any, self.book[sheet].values)]

    def table(self, sheet):
        heading, *rows = list(self.book[sheet].values)[len(self.sentences(sheet)) + 1 :]
        return pd.DataFrame(rows, columns=heading).set_index(heading[0])

    def figures(self, sheet):
        """By line of the sheet, each cluster's figure and then the overall one."""
        table = self.table(sheet)
        return table.filter(regex=r"^\d+ · ").assign(Overall=table["Overall"])

    def traits(self, cluster):
        return self.table("Summary").loc[cluster, "What sets it apart"].splitlines()

    def typical(self, cluster):
        return self.table("Summary").loc[cluster].get("Most typical", "").splitlines()


def report_page(clustering):
    return lxml.html.fromstring(saved_report(clustering).decode())


def caption(clustering):
    """The words under the report's picture."""
    return report_page(clustering).get_element_by_id("picture").getnext().text


def members(clustering):
    """The report's table of who is in each cluster, as text, with the overall figure last."""
    rows = report_page(clustering).xpath('//section[h2="Who is in each segment"]//tbody/tr')
    cells = {title.text: [cell.text for cell in figures] for title, *figures in rows}
    return pd.DataFrame.from_dict(cells, orient="index")
