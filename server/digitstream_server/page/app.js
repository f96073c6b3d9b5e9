import * as audio from "./audio.js";
import * as service from "./service.js";
import * as view from "./view.js";

const { byId } = view;
const FIGURES_MILLISECONDS = 2000;

let state = "idle";
let call = null;

function setState(next) {
  state = next;
  view.showState(next);
}

// Null asks for the server's own default.
function chosenGrammar() {
  const { kind, own } = byId("grammar").elements;
  return kind.value === "own" ? `${own.value}\n` : kind.value || null;
}

function sendGrammar() {
  view.showProblem(null);
  call?.stream.control({ type: "configure", grammar: chosenGrammar() });
}

async function start(openSource, status) {
  if (state !== "idle") return;
  setState("starting");
  view.showProblem(null);
  let source;
  try {
    source = await openSource();
    const stream = await service.openStream(source.rate, onMessage, (problem) => {
      source.stop();
      call = null;
      setState("idle");
      view.showStatus("Stopped.");
      if (problem) view.showProblem(problem);
    });
    call = { source, stream };
    if (chosenGrammar()) sendGrammar();
    source.start((chunk) => {
      stream.send(chunk);
      view.showLevel(audio.decibels(chunk));
    }, stop);
    setState("live");
    view.showWords({ text: "", digits: "" });
    view.showStatus(status);
  } catch (error) {
    source?.stop();
    setState("idle");
    view.showProblem(error.message);
  }
}

function stop() {
  if (state !== "live") return;
  setState("stopping");
  call.source.stop();
  call.stream.control({ type: "end" });
}

function onMessage(message) {
  if (message.type === "partial" || message.type === "final") view.showWords(message);
  if (message.type === "final") view.showFinal(message);
  if (message.type === "error") view.showProblem(message.message);
}

async function recognizeFiles(files) {
  view.showProblem(null);
  for (const file of files) {
    try {
      const transcript = await service.recognize(file, chosenGrammar());
      for (const final of transcript.utterances) view.showFinal(final, file.name);
      view.showWords(transcript);
    } catch (error) {
      view.showProblem(`${file.name}: ${error.message}`);
    }
  }
}

async function refreshFigures() {
  try {
    view.showFigures(await service.stats());
    byId("key-form").hidden = true;
  } catch (error) {
    const locked = error.code === "unauthorized";
    view.showList({ Status: locked ? "needs a key" : "unreachable" });
    byId("key-form").hidden = !locked;
  }
}

function on(id, type, handler) {
  byId(id).addEventListener(type, (event) => {
    if (type !== "change") event.preventDefault();
    handler(event);
  });
}

on("talk", "click", () => (state === "live" ? stop() : start(audio.microphone, "Listening.")));
on("sample", "click", () => {
  const name = { "boolean": "yes", "digits?length=4": "pin" }[chosenGrammar()] ?? "phone";
  start(() => audio.recording(`page/samples/${name}.wav`), "Playing a synthetic voice.");
});
on("grammar", "submit", sendGrammar);
on("grammar", "change", () => {
  byId("own-box").hidden = byId("grammar").elements.kind.value !== "own";
  sendGrammar();
});
on("key-form", "submit", () => {
  service.useKey(byId("key").value);
  view.showProblem(null);
  refreshFigures();
});
on("file", "change", ({ target }) => {
  recognizeFiles([...target.files]);
  target.value = "";
});
on("drop", "dragover", () => byId("drop").classList.add("over"));
on("drop", "dragleave", () => byId("drop").classList.remove("over"));
on("drop", "drop", ({ dataTransfer }) => {
  byId("drop").classList.remove("over");
  recognizeFiles([...dataTransfer.files]);
});

refreshFigures();
setInterval(() => document.hidden || refreshFigures(), FIGURES_MILLISECONDS);
