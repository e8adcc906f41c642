// Keeps the page current by fetching it again and changing what differs. Parts are matched by id, and kept in place.

const OWN_ATTRIBUTES = ["open", "aria-busy"];
const PATIENCE = 15000;
let latestRefresh = 0;

const isInUse = (card) => hasDraft(card) || card.matches("[aria-busy], :has(> .note:not([data-old]))");

// A form that is in hand goes on naming what the operator saw, until it has been sent.
const isPinned = (field) => field.matches("[type=hidden]:not([name=csrf])") && !field.closest("[aria-busy]")
  && (hasDraft(field.form) || field.closest(".confirm[open]"));

function update(part, fresh, at) {
  if (part.nodeType !== Node.ELEMENT_NODE) {
    if (part.data !== fresh.data) part.data = fresh.data;
    return;
  }
  if (part.matches("[data-still], [name=once]") || part.isEqualNode(fresh) || isPinned(part)) return;
  updateAttributes(part, fresh);
  if (!part.matches("textarea")) updateChildren(part, fresh, at);
}

function updateAttributes(part, fresh) {
  for (const name of new Set([...part.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (OWN_ATTRIBUTES.includes(name) || value === part.getAttribute(name)) continue;
    if (value === null) part.removeAttribute(name);
    else part.setAttribute(name, value);
  }
}

function updateChildren(parent, fresh, at) {
  const present = [...parent.childNodes].filter((node) => !node.matches?.("[data-own]"));
  const named = new Map(present.filter((node) => node.id).map((node) => [node.id, node]));
  const unnamed = present.filter((node) => !node.id);
  const keepsItsOrder = at.some((element) => parent.contains(element));
  const stillThere = new Set([...fresh.children].map((node) => node.id));
  let previous = null;
  for (const next of [...fresh.childNodes]) {
    let part = next.id ? named.get(next.id) : takeFirst(unnamed, (node) => node.nodeName === next.nodeName);
    part ??= [...named.values()].find((card) => !stillThere.has(card.id) && sharesAnAsker(card, next));
    named.delete(part?.id);
    if (!part) {
      insert((part = next), parent, previous, at);
    } else {
      const isOutOfOrder = previous && isAtOrAbove(part, previous);
      if (isOutOfOrder && !(next.id && keepsItsOrder)) previous.after(part);
      update(part, next, at);
    }
    previous = part;
  }
  for (const part of [...named.values(), ...unnamed]) {
    const stays = part.matches?.(".card") && (isInUse(part) || at.some((element) => isAtOrAbove(part, element)));
    if (stays) part.dataset.gone = "";
    else part.remove();
  }
}

// A group is named after its first task. When that one leaves, it is still the same card for those that are ticked.
function sharesAnAsker(card, fresh) {
  const ticked = [...card.querySelectorAll("[name=asker]:checked")].map((tick) => tick.value);
  return fresh.matches?.(".card") && !card.matches("[data-gone]") && asksFor(fresh, ticked);
}

function takeFirst(nodes, isWanted) {
  const index = nodes.findIndex(isWanted);
  return index < 0 ? null : nodes.splice(index, 1)[0];
}

function insert(part, parent, previous, at) {
  // It goes below those that are gone, so that the next question does not appear above the one just answered.
  while (previous?.nextElementSibling?.matches("[data-gone], [data-unsent]")) previous = previous.nextElementSibling;
  if (previous) previous.after(part);
  else parent.prepend(part);
  if (part.nodeType !== Node.ELEMENT_NODE) return;
  const card = parent.closest(".card");
  if (card && (isInUse(card) || at.some((element) => card.contains(element)))) {
    for (const tick of ticksOf(part)) tick.checked = false; // the answer in hand was not meant for a newcomer
  }
  restoreDrafts(part);
}

function show(fresh) {
  const at = attended();
  for (const id of ["pulse", "page"]) update(document.getElementById(id), fresh.getElementById(id), at);
  for (const note of document.querySelectorAll(".note[data-old]")) {
    if (!note.closest("[data-gone]") && !hasDraft(note.parentElement)) note.remove();
  }
  showUnsentDrafts();
  document.title = fresh.title;
}

function sayOffline(text) {
  const banner = document.getElementById("offline");
  banner.textContent = text && `${text} This page may be out of date. It keeps trying, and keeps what you type.`;
  banner.hidden = !text;
}

async function refresh() {
  const number = ++latestRefresh;
  let reply, fresh;
  try {
    const headers = { Accept: "text/html", "X-Console": "refresh" };
    reply = await fetch(location.href, { headers, signal: AbortSignal.timeout(PATIENCE) });
    fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  } catch {
    fresh = null;
  }
  if (number !== latestRefresh) return; // a later one is on its way
  if (fresh && reply.redirected) return location.replace(reply.url); // to sign in

  const isOurs = fresh?.getElementById("page");
  const showsTrouble = document.getElementById("trouble");
  const hasFailed = !isOurs || reply.status === 429 || reply.status >= 500;
  if (isOurs && showsTrouble && reply.ok) return location.reload();
  steadily(() => {
    if (!hasFailed) show(fresh);
    const cause = isOurs ? fresh.getElementById("trouble")?.textContent : "Wakeline does not answer.";
    sayOffline(hasFailed && !(isOurs && showsTrouble) ? cause : "");
  });
}

async function keepRefreshing() {
  const started = performance.now();
  try {
    if (!document.hidden) await refresh();
  } finally {
    // A page that is slow to build must not keep the server busy.
    setTimeout(keepRefreshing, Math.min(Math.max(800, performance.now() - started), 5000));
  }
}

setTimeout(keepRefreshing, 800);
addEventListener("visibilitychange", () => document.hidden || refresh());
