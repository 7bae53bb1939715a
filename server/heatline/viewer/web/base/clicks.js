/**
 * Gives a double click to what its first click was on. That click may have put something else under the pointer, such
 * as a panel or another view, which the user has not seen yet and did not aim at.
 */
export function aimDoubleClicks() {
  /** @type {{ target: Element, identity: Element | string } | null} */
  let first = null;
  // A control that has been drawn again, such as a heading that sorts, is still the same control.
  const identify = (/** @type {Element} */ target) =>
    target.closest("[data-key]")?.getAttribute("data-key") ?? target.closest("label, select") ?? target;
  const check = (/** @type {MouseEvent} */ event) => {
    const { target, type, detail: clicks } = event;
    if (!(target instanceof Element)) return;
    if (type === "mousedown" && clicks === 1) first = { target, identity: identify(target) };
    if (clicks < 2 || !first || first.identity === identify(target)) return;
    event.preventDefault();
    event.stopPropagation();
    if (type === "click" && clicks === 2) first.target.dispatchEvent(new MouseEvent("dblclick"));
  };
  for (const type of /** @type {const} */ (["mousedown", "click", "dblclick"])) addEventListener(type, check, true);
}
