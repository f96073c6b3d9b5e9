// Everything that the page shows. Strings only ever become text nodes.

const MOST_RESULTS = 50;
const DOUBTFUL = 0.8;
const METER_FALL = 0.6;

export const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

const percent = (share, places = 0) => `${(100 * share).toFixed(places)}%`;
const milliseconds = (seconds) => `${(1000 * seconds).toFixed(1)} ms`;

export function showStatus(text) {
  byId("status").textContent = text;
}

export function showProblem(text) {
  byId("problem").textContent = text ?? "";
  byId("problem").hidden = !text;
}

export function showLevel(decibels) {
  byId("level").value = Math.max(decibels, byId("level").value - METER_FALL);
}

export function showState(state) {
  byId("talk").textContent = state === "live" ? "Stop" : "Start listening";
  byId("talk").classList.toggle("live", state === "live");
  byId("sample").disabled = state !== "idle";
  if (state === "idle") byId("level").value = byId("level").min;
}

export function showWords({ text, digits, stable_words: stable = Infinity }) {
  const words = text.split(" ").filter(Boolean);
  const [shown, gap] = digits.length === words.length ? [[...digits], ""] : [words, " "];
  byId("digits").replaceChildren(
    ...shown.map((item, i) => element("span", i < stable ? "stable" : "tentative", item + gap)),
  );
}

export function showFinal(final, source) {
  const matched = final.status === "match";
  const guess = final.alternatives[0];
  const failure = final.status === "no_input" ? "Nothing heard" : "No match";
  const headline = matched ? display(final) : failure;
  const notes = [
    !matched && guess?.text && `best guess ${display(guess)}`,
    matched && final.confidence !== null && `${percent(final.confidence)} sure`,
    source,
  ];
  const { audio_seconds: seconds, rtf, wait_seconds: wait, idle_proportion: idle } = final.timing;
  const timing = [
    `${seconds.toFixed(1)} s`,
    `RTF ${rtf.toFixed(4)}`,
    `wait ${milliseconds(wait)}`,
    `idle ${percent(idle, 1)}`,
  ];
  const summary = element("span", "hint", notes.filter(Boolean).join(" · "));
  byId("finals").prepend(
    element(
      "li",
      matched ? "card" : "card rejected",
      element("div", "answer", element("strong", "", headline), summary),
      element("div", "words", ...final.words.map(wordChip)),
      element("div", "hint", timing.join(" · ")),
    ),
  );
  byId("finals").children[MOST_RESULTS]?.remove();
  byId("no-results").hidden = true;
}

export function showFigures(stats) {
  const figures = {
    "Model": stats.model,
    "Open streams": stats.open_streams,
    "Utterances": stats.live.utterances + stats.upload.utterances,
    "Live RTF": stats.live.rtf.toFixed(4),
    "Average wait": milliseconds(stats.live.average_wait),
    "Idle proportion": percent(stats.live.idle_proportion, 1),
  };
  showList(figures);
}

export function showList(figures) {
  byId("figures").replaceChildren(
    ...Object.entries(figures).flatMap(([name, value]) => [
      element("dt", "", name),
      element("dd", "", String(value)),
    ]),
  );
}

function display({ text, digits }) {
  return digits.length >= text.split(" ").length ? digits : text;
}

function wordChip({ word, confidence }) {
  if (confidence === null || word === "<unk>") return element("span", "word", word);
  const className = confidence < DOUBTFUL ? "word doubtful" : "word";
  return element("span", className, word, element("small", "", percent(confidence)));
}
