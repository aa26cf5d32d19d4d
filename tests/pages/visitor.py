import html
import io
import re
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import streamlit as st
from streamlit.testing.v1 import AppTest

PAGES = Path(__file__).resolve().parents[2] / "pages"
TAGS = re.compile(r"(?s)<(style|script)>.*?</\1>|<[^>]*>")
TEXT_KINDS = (
    "title",
    "subheader",
    "markdown",
    "caption",
    "text",
    "info",
    "success",
    "warning",
    "error",
)


class Visitor:
    """Drives the whole app as one visitor. Every step fails on an exception."""

    def __init__(self):
        self.app = AppTest.from_string(
            "from streamlit_app import main; main()", default_timeout=120
        )
        self.run()

    def run(self):
        # AppTest cannot fetch a download, so this notes what each button was given.
        with patch.object(st, "download_button", wraps=st.download_button) as button:
            self.app.run()
        self.downloads = {call.kwargs["label"]: call.kwargs for call in button.call_args_list}
        assert not self.app.exception
        return self

    def open(self, page):
        self.app.switch_page(str(PAGES / f"{page}.py"))
        return self.run()

    def widget(self, kind, label):
        found = [widget for widget in getattr(self.app, kind) if label in widget.label]
        assert found, f"no {kind} {label!r} among {[w.label for w in getattr(self.app, kind)]}"
        return found[0]

    def set(self, kind, label, value):
        self.widget(kind, label).set_value(value)
        return self.run()

    def click(self, label):
        self.widget("button", label).click()
        return self.run()

    def upload(self, name, data, label="Upload a table"):
        data = data.encode() if isinstance(data, str) else data
        return self.set("file_uploader", label, (name, data, "application/octet-stream"))

    def download(self, label):
        return self.downloads[label]["data"]()

    def add_filter(self, column, test, value):
        """On the Data page of a table that could be rolled up."""
        tab = "data tab", "Filter or roll up"
        box = ("multiselect", "Values") if isinstance(value, list) else ("text_input", "Value")
        self.tab(*tab).widget("selectbox", "Keep only rows where").set_value(column)
        self.tab(*tab).widget("selectbox", "Test").set_value(test)
        self.tab(*tab).widget(*box).set_value(value)
        self.widget("button", "Add the filter").click()
        return self.tab(*tab)

    def tab(self, key, title):
        self.app.session_state[key] = title
        return self.run()

    @property
    def session(self):
        return self.app.session_state["session"]

    @property
    def text(self):
        """All the prose on the page, without Markdown's escapes."""
        shown = [element.value for kind in TEXT_KINDS for element in getattr(self.app, kind)]
        markup = (element.proto.body for element in self.app.get("html"))
        shown += [html.unescape(TAGS.sub("", body)) for body in markup]
        return "\n".join(shown).replace("\\", "")


def restored_rows(model, name, data):
    """The rows that the Export page gives once the model's analysis of this file is restored."""
    visitor = Visitor().open("assign").upload("model.json", model.to_json(), "A saved model")
    visitor.upload(name, data, "New rows").click("Restore its analysis")
    assert visitor.app.title[0].value == "Cluster", visitor.text
    return pd.read_parquet(io.BytesIO(visitor.open("export").download("Rows as Parquet")))
