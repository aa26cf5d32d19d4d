import html
import re
from pathlib import Path

import pytest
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
        self.app.run()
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


@pytest.fixture
def visitor():
    return Visitor()
