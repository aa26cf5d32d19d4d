"""What Streamlit has no setting for: a few styles, one script, and one piece of middleware."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import streamlit as st
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pages.parts import visitors

STYLE = """<style>
/* Small print, chips and primary buttons would have a contrast under 4.5 to 1. */
[data-testid="stCaptionContainer"] { opacity: 0.78; }
[data-testid="stMultiSelect"] [data-tag], [data-testid="stBaseButton-primary"] {
    background-color: #0B6BA8;
}
[data-testid="stExpander"] summary, [data-testid="stExpander"] summary > * { opacity: 1; }
/* A chip that is cut short would look like its neighbours. */
[data-testid="stMultiSelect"] [data-tag] { height: auto; line-height: 1.25; padding-block: 0.2em; }
[data-testid="stMultiSelect"] [data-tag] > span { white-space: normal; overflow-wrap: anywhere; }
/* On a phone a flow diagram scrolls, since its labels would overprint. */
.st-key-flow { overflow-x: auto; }
.st-key-flow > * { min-width: 540px; }
[data-testid="stMainBlockContainer"] { padding-top: 3.5rem; }
.st-key-history button { min-height: 1.75rem; }
/* The Cluster page's chart takes the page's ink, but for the centres' numbers, which come last. */
.st-key-clusters :is(.xtick, .ytick, .infolayer, .trace:not(:last-child)) text {
    fill: currentColor !important; fill-opacity: 0.78 !important;
}
/* Plays in the first frame that shows a new chart, which is how the script learns of it. */
.st-key-clusters .js-plotly-plot { animation: chart-drawn 1ms; }
@keyframes chart-drawn {}
</style>"""

_PLOTLY_FILES = [
    file.name for file in Path(st.__file__).parent.glob("static/*/js/PlotlyChart.*.js")
]

# Leaving a text box starts a run that replaces every download. A click that does both at once
# would fetch the old file, or none, so it is held until that run has ended. The last
# listener is the browser's side of `drawn_first`.
SCRIPT = """<script>
window.workbenchReady ??= (() => {
    const app = document.querySelector('[data-testid="stApp"]');
    let typedAt = 0, held = null;
    const release = () => {
        const label = held;
        [typedAt, held] = [0, null];
        const buttons = [...document.querySelectorAll('[data-testid="stDownloadButton"] button')];
        buttons.find(button => button.offsetParent && button.textContent === label)?.click();
    };
    const resting = () => app.dataset.testScriptState === "notRunning";
    new MutationObserver(() => resting() && typedAt && release())
        .observe(app, {attributeFilter: ["data-test-script-state"]});
    document.addEventListener("change", event => {
        if (!event.target.closest('[data-testid="stTextInput"]')) return;
        const at = typedAt = event.timeStamp;
        setTimeout(() => typedAt === at && resting() && release(), 3000);  // No run came of it.
    }, true);
    document.addEventListener("click", event => {
        const button = event.target.closest('[data-testid="stDownloadButton"] button');
        if (!button || !typedAt) return;
        event.stopPropagation();
        held = button.textContent;
    }, true);
    document.addEventListener("animationstart", ({animationName, target}) => {
        const report = () => fetch(`chart-drawn?${target.layout.meta}`, {method: "POST"});
        if (animationName === "chart-drawn") setTimeout(report);
    });
    // Plotly takes the browser longer to load than a chart to draw, so it loads during a pause.
    window.requestIdleCallback?.(() => PLOTLY.forEach(file => import(`./static/js/${file}`)));
    return true;
})();
</script>""".replace("PLOTLY", str(_PLOTLY_FILES))

LONGEST_WAIT = 1.0  # seconds to wait for a chart, as a background tab never draws it

_awaited: dict[str, threading.Event] = {}  # by ticket


def send_styles_and_script() -> None:
    st.html(STYLE)
    st.html(SCRIPT, unsafe_allow_javascript=True)


@contextmanager
def drawn_first(content: object) -> Iterator[str]:
    """Yield an id for a chart's `layout.meta`. If `content` is new, wait until the chart is drawn.

    A browser lays out all that has arrived before it paints, and on a laptop it shares the
    processor with the server. So the rest of the page waits until the script reports back.
    """
    ticket = st.session_state.setdefault("chart ticket", uuid4().hex)
    drawn = _awaited[ticket] = threading.Event()
    try:
        yield ticket
        is_browser = visitors.token()[0] is not None
        if is_browser and st.session_state.get("chart content") != content:
            st.session_state["chart content"] = content
            drawn.wait(LONGEST_WAIT)
    finally:
        if _awaited.get(ticket) is drawn:
            _awaited.pop(ticket, None)


def with_receipts_and_no_compression(app: ASGIApp) -> ASGIApp:
    """Middleware that takes the script's report of a drawn chart, and turns compression off.

    Unlike a route, middleware works under any base path. Compressing a large CSV would take ten
    times as long as making it.
    """

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].endswith("/chart-drawn"):
            if drawn := _awaited.get(scope["query_string"].decode("latin-1")):
                drawn.set()
            await Response(status_code=204)(scope, receive, send)
            return
        if scope["type"] == "http":
            scope["headers"] = [pair for pair in scope["headers"] if pair[0] != b"accept-encoding"]
        await app(scope, receive, send)

    return handle
