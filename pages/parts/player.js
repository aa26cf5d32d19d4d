// Steps the race's figure through its film (see kmeans_core/plots/race.py).
// The film is kept here rather than in the figure, which loses its frames when it is redrawn.

const KEYS = {
  ArrowLeft: "previous",
  ArrowRight: "next",
  PageUp: "previous", // A presenter's remote sends these two.
  PageDown: "next",
  Home: "first",
  End: "last",
  " ": "play",
  f: "fullscreen",
};

const PICKING_MS = 3000; // For so long after a click, the server may not have heard of it yet.

export default function ({ data, parentElement, setTriggerValue }) {
  const player = parentElement.querySelector(".race-player");
  const stage = player.closest(".st-key-race");
  const slider = player.querySelector("input");
  const lanes = player.querySelectorAll(".race-lanes > div");
  const film = JSON.parse(data);
  const last = film.frames.length - 1;
  // A rerun with the same race leaves the figure as it is.
  if (player.data !== data) Object.assign(player, { data, step: film.opening });
  let timer = null;

  function describe() {
    const frame = film.frames[player.step];
    Object.assign(slider, { max: last, value: player.step, ariaValueText: frame.label });
    slider.previousElementSibling.textContent = frame.label;
    player.querySelector("[data-action=play]").textContent = timer ? "Pause" : "Play";
    lanes.forEach((lane, side) => {
      lane.style.borderColor = film.lanes[side].color;
      lane.firstChild.textContent = film.lanes[side].title;
      lane.lastChild.textContent = frame.status[side];
    });
  }

  function show(step, duration = 0) {
    const chart = stage.querySelector(".js-plotly-plot");
    if (!chart?.data || step < 0 || step > last) return describe();
    player.step = step;
    describe();
    const options = {
      mode: "immediate",
      frame: { duration, redraw: false },
      transition: { duration, easing: "cubic-in-out" },
    };
    const frame = { data: film.frames[step].data.map((at) => JSON.parse(film.changes[at])) };
    window.Plotly.animate(chart, frame, options).catch(() => {}); // cut short by the next step
  }

  function pause() {
    clearTimeout(timer);
    timer = null;
    describe();
  }

  function advance() {
    const step = player.step === last ? 0 : player.step + 1;
    timer = step < last ? setTimeout(advance, film.frames[step].ms) : null;
    show(step, step ? Math.min(500, 0.6 * film.frames[step].ms) : 0);
  }

  function go(step, duration) {
    pause();
    show(step, duration);
  }

  const actions = {
    previous: () => go(player.step - 1, 250),
    next: () => go(player.step === last ? 0 : player.step + 1, player.step === last ? 0 : 250),
    first: () => go(0),
    last: () => go(last),
    play: () => (timer ? pause() : advance()),
    fullscreen() {
      if (document.fullscreenElement) return document.exitFullscreen();
      stage.style.background = getComputedStyle(player).getPropertyValue("--st-background-color");
      stage.requestFullscreen();
    },
  };

  function onKey(event) {
    const action = KEYS[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    if (action === "play" && event.target.matches("button")) return; // Space presses a button.
    // Outside the player, keys belong to the widget in focus, or scroll the page.
    const idle = event.target.contains(stage) && event.key.startsWith("Arrow");
    if (idle || player.contains(event.target) || document.fullscreenElement === stage) {
      event.preventDefault();
      actions[action]();
    }
  }

  // A click adds a row to its side's start, or takes it out again. A full start begins anew.
  function onClick({ points: [point] }) {
    if (point?.customdata === undefined) return;
    const side = point.xaxis.domain[0] > 0 ? 1 : 0;
    const isRecent = performance.now() - player.pickedAt < PICKING_MS;
    const rows = isRecent && player.picked.side === side ? player.picked.rows : film.rows[side];
    const others = rows.filter((row) => row !== point.customdata);
    const added = [...(rows.length < film.k ? rows : []), point.customdata];
    player.picked = { side, rows: others.length < rows.length ? others : added };
    player.pickedAt = performance.now();
    setTriggerValue("picked", player.picked);
  }

  function listenToChart() {
    const chart = stage.querySelector(".js-plotly-plot");
    chart?.removeAllListeners?.("plotly_click");
    chart?.on?.("plotly_click", onClick);
  }

  function onFullscreen() {
    const button = player.querySelector("[data-action=fullscreen]");
    button.textContent = document.fullscreenElement ? "Exit fullscreen" : "Fullscreen";
    if (document.fullscreenElement) player.querySelector("[data-action=play]").focus();
    else stage.style.background = "";
  }

  for (const button of player.querySelectorAll("button")) {
    button.onclick = actions[button.dataset.action];
  }
  player.querySelector("[data-action=fullscreen]").hidden = !document.fullscreenEnabled;
  slider.oninput = () => go(slider.valueAsNumber);
  stage.onpointerdown = listenToChart; // The chart is drawn after the player, and can be replaced.
  stage.onfullscreenchange = onFullscreen;
  player.dispose?.();
  document.addEventListener("keydown", onKey);
  player.dispose = () => {
    clearTimeout(timer);
    document.removeEventListener("keydown", onKey);
  };
  describe();
  return player.dispose;
}
