/**
 * Calls `action` once, when the element is on screen in a tab that is visible and has the focus, and no modal
 * dialog or popover covers it. Returns how to stop waiting.
 * @param {Element} element
 * @param {() => void} action
 * @returns {() => void}
 */
export function whenLookedAt(element, action) {
  const page = element.ownerDocument;
  const listening = new AbortController();
  const observer = new IntersectionObserver((entries) => {
    const [{ isIntersecting, intersectionRect: box }] = entries.slice(-1);
    if (!isIntersecting || page.hidden || !page.hasFocus()) return;
    const cover = page.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)?.closest("[popover]");
    if (cover && !cover.contains(element)) return;
    if (page.querySelector(":modal") && !element.closest(":modal")) return;
    stop();
    action();
  });
  // Observing anew reports where the element is now. A hidden tab's last report may be out of date.
  const look = () => {
    observer.disconnect();
    observer.observe(element);
  };
  const stop = () => {
    observer.disconnect();
    listening.abort();
  };
  for (const type of ["visibilitychange", "focus", "close", "toggle"]) {
    page.defaultView?.addEventListener(type, look, { capture: true, signal: listening.signal });
  }
  look();
  return stop;
}
