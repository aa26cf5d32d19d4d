"""The few styles and the one script that Streamlit has no setting for."""

import streamlit as st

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
/* Plays in the first frame that shows a new chart, which is how the script learns of it. */
.st-key-clusters .js-plotly-plot { animation: chart-drawn 1ms; }
@keyframes chart-drawn {}
</style>"""

# Leaving a text box starts a run that replaces every download. A click that does both at once
# would fetch the old file, or none, so it is held until that run has ended. The last
# listener is the browser's side of `drawing`.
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
        const own = typedAt = event.timeStamp;
        setTimeout(() => typedAt === own && resting() && release(), 3000);  // No run came of it.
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
    return true;
})();
</script>"""


def show() -> None:
    st.html(STYLE)
    st.html(SCRIPT, unsafe_allow_javascript=True)
