"""Native charts, which a reader can edit: bars from figures, and points and lines from Plotly."""

import html
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go
import xlsxwriter
from pptx.chart.chart import Chart
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum import chart as enums
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.shapes.placeholder import ChartPlaceholder
from pptx.util import Pt

from kmeans_core.export.deck import paint, printable
from kmeans_core.plots.style import GREY, INK
from kmeans_core.tables.statistics import Floats
from kmeans_core.wording import clipped

LABEL_WIDTH = 40  # in digits
LEGEND_ENTRIES = 14  # A chart with more series has no legend.
MAP_ROOM = 0.64, 0.83  # the plot area's largest share of a chart's width and height


@dataclass(frozen=True)
class Series:
    name: str
    values: Floats
    colors: str | Sequence[str]  # one for all bars, or one each


class _TextStaysText:
    """A mixin that stops python-pptx writing text such as =1+1 to a chart's data as a formula."""

    _workbook_writer: Any

    @property
    def xlsx_blob(self) -> bytes:
        with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
            sheet = book.add_worksheet()
            sheet.add_write_handler(str, type(sheet).write_string)
            self._workbook_writer._populate_worksheet(book, sheet)
        return file.getvalue()


class _CategoryData(_TextStaysText, CategoryChartData):  # type: ignore[misc]
    pass


class _PointData(_TextStaysText, XyChartData):  # type: ignore[misc]
    pass


def draw_bars(
    place: ChartPlaceholder,
    title: str,
    categories: Sequence[str],
    series: Sequence[Series],
    *,
    figures: Sequence[str] = (),
    reach: float | None = None,
) -> None:
    """Draw horizontal bars, labelled with percentages or with `figures` under the category names.

    With a `reach`, the axis runs that far both ways from zero.
    """
    data = _CategoryData(number_format="0.00" if figures else "0%")
    labels = [_label(category) for category in categories]
    if figures:
        labels = [f"{top}\n{printable(text)}" for top, text in zip(labels, figures, strict=True)]
    data.categories = labels
    for bars in series:
        data.add_series(_label(bars.name), _with_gaps(bars.values))
    size = 13 if len(categories) * len(series) <= 12 else 10
    chart = _insert_chart(place, enums.XL_CHART_TYPE.BAR_CLUSTERED, data, size)
    _write_title(chart.chart_title, title, 14)
    if len(series) > 1:
        _show_legend(chart, enums.XL_LEGEND_POSITION.BOTTOM)
    names, lengths = chart.category_axis, chart.value_axis
    names.reverse_order, names.major_tick_mark = True, enums.XL_TICK_MARK.NONE
    names.tick_label_position = enums.XL_TICK_LABEL_POSITION.LOW
    paint(names.format.line.color, GREY)
    lengths.visible = lengths.has_major_gridlines = False
    if reach:
        lengths.minimum_scale, lengths.maximum_scale = -reach, reach
    else:  # By default, the axis might not start at zero.
        lengths.minimum_scale = min(0, *(np.nan_to_num(bars.values).min() for bars in series))
    plot = chart.plots[0]
    plot.gap_width, plot.vary_by_categories = max(60, 500 // len(categories) - 40), False
    for drawn, bars in zip(plot.series, series, strict=True):
        drawn.invert_if_negative, drawn.data_labels.show_value = False, not figures
        if isinstance(bars.colors, str):
            _fill(drawn, bars.colors)
        else:
            for point, color in zip(drawn.points, bars.colors, strict=True):
                _fill(point, color)


def draw_figure(place: ChartPlaceholder, figure: go.Figure) -> None:
    """Draw a figure's `scatter` traces: either all points, or all lines with the same x values."""
    traces = [trace for trace in figure.data if trace.type == "scatter" and len(trace.x)]
    traces = [trace for trace in traces if not trace.fill]  # Line charts have no bands.
    xaxis, yaxis, size = figure.layout.xaxis, figure.layout.yaxis, (place.width, place.height)
    if "lines" in traces[0].mode:
        chart = _insert_chart(place, enums.XL_CHART_TYPE.LINE, _line_data(traces, xaxis), 11)
    else:
        chart = _insert_chart(place, enums.XL_CHART_TYPE.XY_SCATTER_LINES, _point_data(traces), 11)
        _fit_axis(chart.category_axis, xaxis, [trace.x for trace in traces])
    _fit_axis(chart.value_axis, yaxis, [trace.y for trace in traces])
    if yaxis.scaleanchor:
        _equalize_units(chart, size)
    chart.has_title = False
    if len(traces) <= LEGEND_ENTRIES:
        _show_legend(chart, enums.XL_LEGEND_POSITION.RIGHT)
    for drawn, trace in zip(chart.plots[0].series, traces, strict=True):
        _style_trace(drawn, trace)
    for axis, layout in ((chart.category_axis, xaxis), (chart.value_axis, yaxis)):
        axis.has_major_gridlines = False
        paint(axis.format.line.color, GREY)
        if layout.title.text:
            _write_title(axis.axis_title, clipped(html.unescape(layout.title.text), 56), 11)


def _line_data(traces: Sequence[go.Scatter], xaxis: Any) -> _CategoryData:
    names = dict(zip(xaxis.tickvals or (), xaxis.ticktext or (), strict=False))
    data = _CategoryData()
    data.categories = [_plotly_label(names.get(x, " ") if names else x) for x in traces[0].x]
    for trace in traces:
        data.add_series(_plotly_label(trace.name), _with_gaps(trace.y))
    return data


def _point_data(traces: Sequence[go.Scatter]) -> _PointData:
    data = _PointData()
    for trace in traces:
        series = data.add_series(_plotly_label(trace.name))
        points = np.column_stack([trace.x, trace.y]).astype(float)
        for x, y in points[np.isfinite(points).all(axis=1)].tolist():
            series.add_data_point(x, y)
    while len(data[0]) < max(map(len, data)):  # LibreOffice drops a first series that is shorter.
        data[0].add_data_point(None, None)
    return data


def _style_trace(drawn: Any, trace: go.Scatter) -> None:
    if "lines" in trace.mode:
        paint(drawn.format.line.color, trace.line.color or INK)
        drawn.format.line.width, drawn.marker.style = Pt(2.5), enums.XL_MARKER_STYLE.NONE
        return
    shape = (trace.marker.symbol or "circle").partition("-")[0]
    drawn.marker.style = enums.XL_MARKER_STYLE[shape.upper()]
    drawn.marker.size = int(np.clip(0.85 * (trace.marker.size or 7), 4, 12))
    drawn.format.line.fill.background()
    drawn.marker.format.line.fill.background()
    _fill(drawn.marker, trace.marker.color if isinstance(trace.marker.color, str) else INK)


def _fit_axis(axis: Any, layout: Any, values: Sequence[Sequence[float]]) -> None:
    axis.crosses = enums.XL_AXIS_CROSSES.MINIMUM
    every = np.concatenate(values).astype(float)
    low, high = np.nanmin(every), np.nanmax(every)
    if "%" in (layout.tickformat or ""):
        axis.tick_labels.number_format = "0%"
    if layout.type == "log":
        axis._element.scaling.insert(0, parse_xml(f'<c:logBase {nsdecls("c")} val="10"/>'))
    elif layout.type == "date" or layout.tickvals:  # Native ticks would be raw numbers.
        axis.tick_label_position = enums.XL_TICK_LABEL_POSITION.NONE
    if layout.type != "log" and high > low:  # By default, the axis would start at zero.
        unit = 10.0 ** math.floor(math.log10((high - low) / 2))
        axis.minimum_scale = math.floor(low / unit) * unit
        axis.maximum_scale = math.ceil(high / unit) * unit


def _equalize_units(chart: Chart, size: tuple[int, int]) -> None:
    """For a map, shape the plot area so that a unit is as long across as it is up."""
    axes = chart.category_axis, chart.value_axis
    shares = np.array([(axis.maximum_scale or 0) - (axis.minimum_scale or 0) or 1 for axis in axes])
    shares = shares / size
    width, height = shares / (shares / MAP_ROOM).max()
    edges = {"x": 0.08 + (MAP_ROOM[0] - width) / 2, "y": 0.03, "w": width, "h": height}
    parts = {"layoutTarget": "inner", "xMode": "edge", "yMode": "edge", **edges}
    layout = "".join(f'<c:{tag} val="{value}"/>' for tag, value in parts.items())
    layout = f"<c:layout {nsdecls('c')}><c:manualLayout>{layout}</c:manualLayout></c:layout>"
    chart._chartSpace.chart.plotArea.insert(0, parse_xml(layout))


def _insert_chart(
    place: ChartPlaceholder, kind: enums.XL_CHART_TYPE, data: Any, size: int
) -> Chart:
    chart: Chart = place.insert_chart(kind, data).chart
    chart.font.size, chart.has_legend = Pt(size), False
    return chart


def _show_legend(chart: Chart, position: enums.XL_LEGEND_POSITION) -> None:
    chart.has_legend = True
    chart.legend.position, chart.legend.include_in_layout = position, False


def _write_title(title: Any, text: str, size: int) -> None:
    run = title.text_frame.paragraphs[0].add_run()
    run.text, run.font.size, run.font.bold = printable(text), Pt(size), size > 11


def _fill(shape: Any, color: str) -> None:
    shape.format.fill.solid()
    paint(shape.format.fill.fore_color, color)


def _with_gaps(values: Floats) -> list[float | None]:
    return [float(value) if math.isfinite(value) else None for value in values]


def _plotly_label(text: object) -> str:
    """The label for a trace's or a tick's name, which Plotly was given as HTML."""
    return _label(html.unescape("" if text is None else str(text)))


def _label(text: str) -> str:
    return clipped(printable(text), LABEL_WIDTH)
