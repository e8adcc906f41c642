// What is typed belongs to its subject, which a form names in `data-draft`, and never to a place on the page.
// It is kept for as long as the tab is, until it has been sent.

const DRAFTS = `wakeline ${document.body.dataset.swarm} `;
const thisPage = location.pathname + (new URLSearchParams(location.search).get("id") ?? "");

const boxesOf = (form) => [...form.querySelectorAll("textarea, input:not([type])")];
const ticksOf = (form) => [...form.querySelectorAll("[type=checkbox]")];
const hasDraft = (part) => boxesOf(part).some((box) => box.closest("[data-draft]") && box.value !== box.defaultValue);

function saveDraft(form) {
  const key = DRAFTS + form.dataset.draft;
  if (!hasDraft(form)) return sessionStorage.removeItem(key);
  sessionStorage.setItem(key, JSON.stringify({
    page: thisPage,
    about: form.dataset.about,
    once: form.elements.once.value, // so that sending it again after a reload is still the same message
    texts: boxesOf(form).map((box) => [box.name, box.value]),
    ticked: ticksOf(form).filter((tick) => tick.checked).map((tick) => tick.value),
  }));
}

function restoreDrafts(part) {
  for (const form of part.querySelectorAll("[data-draft]")) {
    const draft = JSON.parse(sessionStorage.getItem(DRAFTS + form.dataset.draft));
    if (!draft) continue;
    form.elements.once.value = draft.once;
    for (const box of boxesOf(form)) box.value = new Map(draft.texts).get(box.name) ?? "";
    for (const tick of ticksOf(form)) tick.checked = draft.ticked.includes(tick.value) || ticksOf(form).length === 1;
    form.closest("details")?.setAttribute("open", "");
  }
}

function forgetDraft(form) {
  for (const box of boxesOf(form)) box.defaultValue = box.value = box.matches(".code") ? box.value : "";
  sessionStorage.removeItem(DRAFTS + form.dataset.draft);
}

// A draft whose form is no longer on its page is shown, to be copied or thrown away.
function showUnsentDrafts() {
  const present = new Set([...document.querySelectorAll("[data-draft]")].map((form) => DRAFTS + form.dataset.draft));
  const shown = new Map([...document.querySelectorAll("[data-unsent]")].map((card) => [card.dataset.unsent, card]));
  for (const key of Object.keys(sessionStorage).filter((key) => key.startsWith(DRAFTS))) {
    const draft = JSON.parse(sessionStorage.getItem(key));
    if (present.has(key)) shown.get(key)?.remove();
    else if (draft.page === thisPage && !shown.has(key)) document.getElementById("heading").after(unsentCard(key, draft));
  }
}

function unsentCard(key, draft) {
  const card = document.getElementById("unsent").content.firstElementChild.cloneNode(true);
  card.dataset.unsent = key;
  card.querySelector("h3").append(draft.about);
  card.querySelector(".said").append(draft.texts.map(([, text]) => text).filter(Boolean).join("\n"));
  card.querySelector("button").addEventListener("click", () => {
    sessionStorage.removeItem(key);
    card.remove();
  });
  return card;
}

addEventListener("input", ({ target }) => target.form?.dataset.draft && saveDraft(target.form));
restoreDrafts(document);
showUnsentDrafts();
