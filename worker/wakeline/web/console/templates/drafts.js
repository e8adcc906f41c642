// What is typed belongs to its subject, which a form names in `data-draft`, and never to a place on the page.
// It is kept for as long as the tab is, until it has been sent.

const DRAFTS = `wakeline ${document.body.dataset.swarm} `;
const thisPage = location.pathname + (new URLSearchParams(location.search).get("id") ?? "");

const boxesOf = (form) => [...form.querySelectorAll("textarea, input:not([type])")];
const ticksOf = (form) => [...form.querySelectorAll("[type=checkbox]")];
const hasDraft = (part) => boxesOf(part).some((box) => box.closest("[data-draft]") && box.value !== box.defaultValue);
const asksFor = (part, askers) => ticksOf(part).some((tick) => askers.includes(tick.value));

// A form keeps the key that it has used, since a group's own name changes when its first task leaves.
const keyOf = (form) => form.draftKey ?? DRAFTS + form.dataset.draft;
const storedDraft = (key) => JSON.parse(sessionStorage.getItem(key));

function keysWithNoForm() {
  const present = new Set([...document.querySelectorAll("[data-draft]")].map(keyOf));
  return Object.keys(sessionStorage).filter((key) => key.startsWith(DRAFTS) && !present.has(key));
}

function saveDraft(form) {
  const key = (form.draftKey = keyOf(form));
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
    const isForIt = (key) => asksFor(form, storedDraft(key).ticked);
    const key = storedDraft(keyOf(form)) ? keyOf(form) : keysWithNoForm().find(isForIt);
    if (!key) continue;
    const draft = storedDraft((form.draftKey = key));
    form.elements.once.value = draft.once;
    for (const box of boxesOf(form)) box.value = new Map(draft.texts).get(box.name) ?? "";
    for (const tick of ticksOf(form)) tick.checked = draft.ticked.includes(tick.value);
    form.closest("details")?.setAttribute("open", "");
  }
}

function forgetDraft(form) {
  for (const box of boxesOf(form)) box.defaultValue = box.value = box.matches(".code") ? box.value : "";
  sessionStorage.removeItem(keyOf(form));
}

function keepOnlyTheUnsent(form, sent) {
  for (const box of form.querySelectorAll("textarea:not(.code)")) {
    if (box.value.startsWith(sent.get(box.name))) box.value = box.value.slice(sent.get(box.name).length).trimStart();
  }
  if (form.dataset.draft) saveDraft(form);
}

// A draft whose form is no longer on its page is shown, to be copied or thrown away.
function showUnsentDrafts() {
  if (document.getElementById("trouble")?.dataset.passing) return; // the forms will be back
  const unsent = new Set(keysWithNoForm().filter((key) => storedDraft(key).page === thisPage));
  for (const card of document.querySelectorAll("[data-unsent]")) {
    if (!unsent.delete(card.dataset.unsent)) card.remove();
  }
  for (const key of unsent) document.getElementById("heading").after(unsentCard(key, storedDraft(key)));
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
