// Keeps the page current by fetching it again and swapping the parts that changed, matched by id.
// A part that is being typed in or read from is left alone, even if the server no longer has it.
const main = document.querySelector("main");

function inUse(part) {
  const selection = getSelection();
  return [...part.querySelectorAll("textarea")].some((box) => box.value)
    || part.contains(document.activeElement)
    || (!selection.isCollapsed && part.contains(selection.anchorNode));
}

function merge(fresh) {
  const present = new Map([...main.children].map((part) => [part.id, part]));
  let previous = null;
  for (const next of [...fresh.children]) {
    let part = present.get(next.id);
    present.delete(next.id);
    if (!part) {
      previous ? previous.after(part = next) : main.prepend(part = next);
    } else if (!inUse(part) && !part.matches(":active") && part.outerHTML !== next.outerHTML) {
      part.replaceWith(part = next);
    }
    previous = part;
  }
  for (const gone of present.values()) inUse(gone) ? gone.classList.add("gone") : gone.remove();
}

async function refresh() {
  const started = performance.now();
  if (!document.hidden) {
    try {
      const reply = await fetch(location.href, { headers: { "X-Refresh": "1" } });
      if (!reply.ok) throw new Error(reply.statusText);
      const page = new DOMParser().parseFromString((await reply.text()).replace(/<style.*?<\/style>/s, ""), "text/html");
      merge(page.querySelector("main"));
      document.title = page.title;
      document.getElementById("offline").hidden = true;
    } catch {
      document.getElementById("offline").hidden = false;
    }
  }
  setTimeout(refresh, Math.min(Math.max(2000, 20 * (performance.now() - started)), 10000));
}
setTimeout(refresh, 2000);
