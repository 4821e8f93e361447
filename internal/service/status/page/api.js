// Calls to Spillway, and the tokens for them, which are kept in memory only.

const root = location.origin + location.pathname.replace(/\/$/, "");
const apiRoot = `${root}/api/v1`;
// While read is empty, the browser sends the password that it asked for.
const tokens = { read: "", write: "" };

const targetPath = (t, rest) => `/targets/${encodeURIComponent(t.name)}/${rest}`;
const read = (path, token = tokens.read) => call("GET", path, token);

// call returns the reply's JSON. Its error has wrongToken set if Spillway refused the token.
async function call(method, path, token) {
  const headers = { "X-Requested-With": "status page" };
  // A header holds bytes, so the token goes as UTF-8.
  if (token) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`;
  const reply = await fetch(apiRoot + path, { method, headers, cache: "no-store", signal: AbortSignal.timeout(method === "GET" ? 15e3 : 30e3) });
  const body = await reply.json().catch(() => null);
  if (reply.ok && body) return body;
  const wrongToken = ["Bearer", 'Basic realm="Spillway"'].includes(reply.headers.get("WWW-Authenticate"));
  throw Object.assign(new Error(body?.error ?? `the reply was ${reply.status}, and not from Spillway`), { wrongToken });
}
