// Steps the race's figure through its film (see kmeans_core/figures/race.py).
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

export default function ({ data, parentElement }) {
  const player = parentElement.querySelector(".race-player");
  const stage = player.closest(".st-key-race");
  const slider = player.querySelector("input");
  const lanes = player.querySelectorAll(".race-lanes > div");
  const film = JSON.parse(data);
  const last = film.frames.length - 1;
  // A rerun with the same race leaves the figure as it is.
  if (player.data !== data) Object.assign(player, { data, step: last });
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
    const frame = { data: structuredClone(film.frames[step].data) };
    window.Plotly.animate(chart, frame, options).catch(() => {}); // cut short by the next step
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    describe();
  }

  function advance() {
    show(player.step + 1, 0.6 * film.frameMs);
    if (player.step === last) pause();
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
    play() {
      if (timer) return pause();
      timer = setInterval(advance, film.frameMs);
      if (player.step === last) show(0);
      else advance();
    },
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
  stage.onfullscreenchange = onFullscreen;
  player.dispose?.();
  document.addEventListener("keydown", onKey);
  player.dispose = () => {
    clearInterval(timer);
    document.removeEventListener("keydown", onKey);
  };
  describe();
  return player.dispose;
}
