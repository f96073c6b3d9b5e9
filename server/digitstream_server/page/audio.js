// Sources of live audio. Each gives { rate, start(onChunk, onEnded), stop() }.

const HIGHEST_RATE = 48000;

const MICROPHONE_PROBLEMS = {
  NotAllowedError: "The microphone is blocked. Allow it in the address bar, and try again.",
  NotFoundError: "No microphone was found. You can still play the sample or drop a file.",
  NotReadableError: "The microphone could not be opened. Another program may be using it.",
};

export async function microphone() {
  requireSecureOrigin();
  // The browser's clean-up is made for ears, and clips the starts of words.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const media = await navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
    throw new Error(MICROPHONE_PROBLEMS[error.name] ?? `No microphone: ${error.message}`);
  });
  const [track] = media.getAudioTracks();
  return source(await newContext(), {
    begin(context, onEnded) {
      track.onended = onEnded;
      return context.createMediaStreamSource(media);
    },
    release: () => track.stop(),
  });
}

export async function recording(url) {
  requireSecureOrigin();
  const context = await newContext();
  const buffer = await context.decodeAudioData(await (await fetch(url)).arrayBuffer());
  return source(context, {
    begin(context, onEnded) {
      const player = new AudioBufferSourceNode(context, { buffer });
      player.onended = onEnded;
      player.connect(context.destination);
      player.start();
      return player;
    },
  });
}

export function decibels(chunk) {
  const power = chunk.reduce((sum, sample) => sum + sample * sample, 1) / chunk.length;
  return 10 * Math.log10(power / 32768 ** 2);
}

function requireSecureOrigin() {
  if (!window.isSecureContext) {
    throw new Error(
      "Browsers allow live audio only on https or localhost. Dropping a file still works.",
    );
  }
}

async function newContext() {
  let context = new AudioContext();
  if (context.sampleRate > HIGHEST_RATE) {
    context.close();
    context = new AudioContext({ sampleRate: HIGHEST_RATE });
  }
  await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
  return context;
}

function source(context, { begin, release }) {
  const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const capture = new AudioWorkletNode(context, "capture", mono);
  return {
    rate: context.sampleRate,
    start(onChunk, onEnded) {
      capture.port.onmessage = ({ data }) => onChunk(data);
      begin(context, onEnded).connect(capture);
      context.resume();
    },
    stop() {
      capture.port.onmessage = null;
      release?.();
      if (context.state !== "closed") context.close();
    },
  };
}
