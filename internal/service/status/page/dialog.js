// Dialogs. Each is made when it opens and removed when it closes, so none holds another's input or reply.

// Failures that came after their dialog was closed. They are shown as banners for a minute.
const lateFailures = new Set();

const field = (label, input) => el("label", {}, label, input);
const choice = (id, name, options, selected) =>
  el("select", { id, name }, ...Object.entries(options).map(([value, text]) => el("option", value === selected ? { value, selected: "" } : { value }, text)));

// ask opens a dialog that wants one of the tokens, and the given fields. submit is given the
// token and the fields' values by name. The token is kept if submit does not throw.
function ask({ title, verb, fields = [], tokenKind, submit }) {
  document.querySelector("dialog")?.remove();
  const tokenInput = el("input", { id: "ask-token", type: "password", autocomplete: "off", required: "" });
  const error = el("p", { id: "ask-error", class: "banner critical", role: "alert", hidden: "" });
  const cancel = el("button", { id: "ask-cancel", type: "button" }, "Cancel");
  const confirm = el("button", { id: "ask-submit", class: "primary" }, verb);
  const form = el("form", {},
    el("h2", { id: "ask-title" }, title),
    ...fields,
    field(tokenKind === "read" ? "SPILLWAY_READ_TOKEN" : "SPILLWAY_WEBHOOK_TOKEN", tokenInput),
    el("p", { class: "muted" }, "The page keeps the token until you leave it, and stores it nowhere."),
    error,
    el("div", { class: "buttons" }, cancel, confirm));
  const dialog = el("dialog", { id: "ask", "aria-labelledby": "ask-title" }, form);
  tokenInput.value = tokens[tokenKind];

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    // A button that is really disabled would lose the focus.
    if (confirm.ariaDisabled === "true") return;
    confirm.ariaDisabled = "true";
    const token = tokenInput.value.trim();
    try {
      await submit(token, Object.fromEntries(new FormData(form)));
      tokens[tokenKind] = token;
      dialog.close();
    } catch (err) {
      const text = err.wrongToken ? "That token is wrong." : `That failed: ${err.message}.`;
      show(error, text);
      error.hidden = false;
      if (!dialog.open) reportLateFailure(`${title}: ${text}`);
    }
    confirm.ariaDisabled = "false";
    refresh();
  });
  cancel.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

// askToChange opens a dialog that posts to a route of a target, with the fields' values as the query.
function askToChange(t, { verb, route, fields }) {
  const submit = (token, values) => call("POST", `${targetPath(t, route)}?${new URLSearchParams(values)}`, token);
  ask({ title: `${verb} ${t.name}`, verb, fields, tokenKind: "write", submit });
}

function askForReadToken() {
  tokens.read = "";
  ask({ title: "Enter the read token", verb: "Continue", tokenKind: "read", submit: (token) => read("/targets", token) });
}

function reportLateFailure(text) {
  lateFailures.add(text);
  setTimeout(() => lateFailures.delete(text), 60e3);
}
