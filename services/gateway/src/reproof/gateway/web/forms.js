// Sends a form without leaving its page, so that an error or an ended session loses neither the
// text nor the chosen files. The forms also work without it. `parse` and `reveal` are in script.js.
"use strict";

const form = document.querySelector("form.form");
const dialog = document.getElementById("sign-in-again");
const byId = (id) => document.getElementById(id);

async function load(address, body) {
  const response = await fetch(address, body && { method: "POST", body });
  return { response, page: parse(await response.text()) };
}

// Takes the current session's form token. Returns false if nobody who may submit is signed in.
async function renewFormToken() {
  const { response, page } = await load(form.action);
  if ([401, 403].includes(response.status)) return false;
  const token = page.querySelector("[name=form_token]")?.value;
  if (token) document.getElementsByName("form_token").forEach((input) => (input.value = token));
  return true;
}

// Resolves to true once the reader has signed in, or to false if they close the dialog.
function signInAgain() {
  const signIn = dialog.querySelector("form");
  const button = signIn.querySelector(".primary");
  signIn.onsubmit = async (event) => {
    if (event.submitter?.formMethod === "dialog") return;
    event.preventDefault();
    const body = new URLSearchParams(new FormData(signIn));
    // A second click would end the session that the first one began.
    button.disabled = true;
    const isIn = await load(signIn.action, body).then(renewFormToken).catch(() => false);
    button.disabled = false;
    signIn.querySelector(".error").hidden = isIn;
    if (isIn) dialog.close("signed in");
  };
  signIn.reset();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue !== "")));
}

function showProblem(message) {
  byId("problem").lastElementChild.textContent = message;
  byId("problem").hidden = false;
  byId("problem").focus();
}

// Copies the messages and the preview from the page that the gateway answered with.
function showReply(page) {
  if (!page.querySelector("form.form")) {
    return showProblem(page.querySelector("#problem p")?.textContent ?? "The gateway failed. Try again.");
  }
  for (const part of form.querySelectorAll("#problem, #preview, .error")) {
    part.replaceWith(page.getElementById(part.id) ?? part);
  }
  for (const input of form.querySelectorAll(".field [name]")) {
    input.ariaInvalid = byId(`error-${input.name}`).hidden ? null : "true";
    if (input.ariaInvalid) reveal(`#${input.id}`);
  }
  const next = form.querySelector("[aria-invalid]") ?? form.querySelector(":is(#problem, #preview):not([hidden])");
  next?.focus();
  next?.closest(".field")?.scrollIntoView({ block: "center" });
}

// Returns true if the job was taken, and its page is being opened.
async function send(button) {
  // The session is checked first, so that a large upload is not sent in vain.
  if (!(await renewFormToken()) && !(await signInAgain())) return false;
  const body = new FormData(form);
  if (button?.name) body.set(button.name, button.value);
  const { response, page } = await load(form.action, body);
  if (response.status === 401) return send(button);
  response.redirected ? location.assign(response.url) : showReply(page);
  return response.redirected;
}

const idleText = byId("sending")?.textContent;
function setBusy(isBusy) {
  form.querySelectorAll("button").forEach((button) => (button.disabled = isBusy));
  byId("sending").textContent = isBusy ? "Sending…" : idleText;
}

if (form) {
  addEventListener("pageshow", () => setBusy(false));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    setBusy(true);
    const isTaken = await send(event.submitter).catch(() =>
      showProblem("The form did not arrive. The gateway is out of reach, the files are too large, or one has changed since you chose it."),
    );
    if (!isTaken) setBusy(false);
  });
}
