// The server's routes. Addresses are relative, so the page also works under a proxy's prefix.

const UNREACHABLE = "The server cannot be reached.";

let apiKey = "";

export function useKey(key) {
  apiKey = key;
}

export const stats = () => request("v1/stats");

export function recognize(file, grammar) {
  const body = new FormData();
  if (grammar) body.set("grammar", grammar);
  body.set("file", file);
  return request("v1/recognize", { method: "POST", body });
}

// Resolves once the server is ready. `onClose` gets an explanation unless the stream ended well.
export function openStream(rate, onMessage, onClose) {
  const url = new URL("v1/stream", document.baseURI);
  url.protocol = url.protocol.replace("http", "ws");
  url.search = new URLSearchParams({ sample_rate: rate, ...(apiKey && { key: apiKey }) });
  const socket = new WebSocket(url);
  const send = (data) => socket.readyState === WebSocket.OPEN && socket.send(data);
  const stream = { send, control: (message) => send(JSON.stringify(message)) };

  return new Promise((resolve, reject) => {
    let ready = false;
    let last = {};
    socket.onmessage = ({ data }) => {
      last = JSON.parse(data);
      ready ||= last.type === "ready";
      if (last.type === "ready") resolve(stream);
      else onMessage(last);
    };
    socket.onclose = () => {
      if (ready) {
        const lost = last.message ?? "The connection to the server was lost.";
        onClose(last.type === "summary" ? null : lost);
      } else {
        // Browsers hide why a handshake failed, but a plain request shows most causes.
        const refused = last.message ?? "The server refused the stream. It may be too busy.";
        stats().then(() => reject(new Error(refused)), reject);
      }
    };
  });
}

async function request(path, options = {}) {
  const headers = apiKey ? { Authorization: `Bearer ${apiKey}` } : {};
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  const body = await response.json().catch(() => ({ message: UNREACHABLE }));
  if (!response.ok) throw Object.assign(new Error(body.message), { code: body.code });
  return body;
}
