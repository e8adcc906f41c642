// Nothing moves under the pointer or the caret. Every change to the page goes through `steadily`.

const FINGER_RESTS = 3000;
let pointer = null;
let keyboardWasLast = false;
let spareAbove = 0;

for (const type of ["pointermove", "pointerdown"]) {
  addEventListener(type, (event) => {
    const until = event.pointerType === "mouse" ? Infinity : performance.now() + FINGER_RESTS;
    pointer = { x: event.clientX, y: event.clientY, until };
    keyboardWasLast = false;
  });
}
document.documentElement.addEventListener("mouseleave", () => (pointer = null));
addEventListener("keydown", () => (keyboardWasLast = true));

// The elements that the operator is at, the latest first.
function attended() {
  const pointed = pointer && performance.now() < pointer.until && document.elementFromPoint(pointer.x, pointer.y);
  const focused = document.querySelector(":focus-visible");
  const selected = !getSelection().isCollapsed && getSelection().anchorNode.parentElement;
  const elements = keyboardWasLast ? [focused, pointed, selected] : [pointed, focused, selected];
  return elements.filter((element) => element && element.closest("main .card, main form"));
}

const isAtOrAbove = (part, element) => part === element
  || Boolean(part.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING);

function steadily(change) {
  const [held] = attended();
  const firstInView = [...document.querySelectorAll("main > *")].filter((part) => part.getBoundingClientRect().top >= 0);
  const anchors = held ? [held, held.closest("main > *")] : firstInView.slice(0, scrollY > 0 ? 3 : 0);
  const tops = anchors.map((anchor) => anchor.getBoundingClientRect().top);
  const style = document.body.style;

  style.minHeight = held ? `${scrollY + innerHeight}px` : ""; // or a shorter page would scroll by itself
  style.paddingTop = `${(spareAbove = held ? spareAbove : 0)}px`;
  change();

  const index = anchors.findIndex((anchor) => anchor.isConnected && anchor.getClientRects().length);
  if (index < 0) return;
  const wanted = scrollY + anchors[index].getBoundingClientRect().top - tops[index] - spareAbove;
  if (held) { // where the page cannot scroll so far, it grows
    style.paddingTop = `${(spareAbove = Math.max(-wanted, 0))}px`;
    style.minHeight = `${wanted + spareAbove + innerHeight}px`;
  }
  if (Math.abs(wanted + spareAbove - scrollY) >= 1) scrollTo(scrollX, wanted + spareAbove);
}
