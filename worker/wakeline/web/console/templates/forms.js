// Sends a form without leaving the page, and shows what came of it beside the form.

const NOTE_LASTS = { good: 5000, queued: 10000, bad: 30000 };
const NO_REPLY = "Wakeline did not answer, so this may not have arrived. It is safe to send it again.";

// Returns the note to show, or the address to go to.
async function post(address, fields) {
  const note = Object.assign(document.createElement("p"), { className: "note bad", role: "alert" });
  try {
    const headers = { Accept: "text/html", "X-Console": "action" };
    const reply = await fetch(address, { method: "POST", headers, body: new URLSearchParams(fields) });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    note.append(NO_REPLY); // for a proxy's own error page
    return { isDone: reply.ok, goTo: reply.headers.get("X-Go-To"), note: page.querySelector(".note") ?? note };
  } catch {
    note.replaceChildren(NO_REPLY);
    return { isDone: false, note };
  }
}

async function send(form, button) {
  const card = form.closest("main > *, footer");
  if (card.hasAttribute("aria-busy")) return;
  card.setAttribute("aria-busy", "true");
  const sent = new FormData(form, button);
  const { isDone, goTo, note } = await post(button?.getAttribute("formaction") ?? form.action, sent);
  if (isDone) {
    form.closest(".confirm")?.removeAttribute("open");
    form.elements.once.value = crypto.getRandomValues(new Uint32Array(2)).join("");
    if (boxesOf(form).every((box) => box.value === sent.get(box.name))) {
      forgetDraft(form);
    } else {
      keepOnlyTheUnsent(form, sent);
      note.append(" What you typed meanwhile is not sent.");
    }
  }
  if (goTo) return location.assign(goTo);

  note.dataset.own = "";
  steadily(() => {
    card.querySelector(":scope > .note")?.remove();
    card.append(note);
  });
  setTimeout(() => (note.dataset.old = ""), NOTE_LASTS[note.classList[1]]);
  await refresh(); // until then, the card's buttons would still offer what has just been done
  card.removeAttribute("aria-busy");
}

addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  event.preventDefault();
  send(event.target, event.submitter);
});

// The second half of a double click may land on a page that the first half has changed.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button, summary")) event.preventDefault();
}, { capture: true });

addEventListener("keydown", (event) => {
  const { key, ctrlKey, metaKey, target } = event;
  if (key !== "Enter") return;
  // The browser would press the form's first button, which may be an option.
  if (target.matches("[type=checkbox]")) event.preventDefault();
  if ((ctrlKey || metaKey) && target.matches("textarea")) {
    target.form.requestSubmit(target.form.querySelector("button:not([name])"));
  }
});

// A note of success is about earlier text, and an editor's preview takes the place of any note.
addEventListener("input", ({ target }) => {
  const note = target.closest("main > *")?.querySelector(":scope > .note[data-own]");
  if (note && (note.matches(".good") || target.matches(".code"))) steadily(() => note.remove());
});

// An editor says what sending it would do, shortly after each change.
for (const output of document.querySelectorAll("[data-preview]")) {
  let timer, latest;
  const preview = async () => {
    const asked = (latest = post(output.dataset.preview, new FormData(output.form)));
    const { note } = await asked;
    note.removeAttribute("role");
    if (asked === latest) steadily(() => output.replaceChildren(note));
  };
  output.form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(preview, 300);
  });
  preview();
}

setTimeout(() => steadily(() => document.getElementById("notice")?.remove()), NOTE_LASTS.queued);
addEventListener("pageshow", ({ persisted }) => persisted && location.reload()); // its drafts may be out of date
