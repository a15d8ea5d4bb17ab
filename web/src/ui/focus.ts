// Views make their elements afresh, and someone at the keyboard must not lose their place.

const focusable = "a[href], button, input, summary, [tabindex='0']";

function signatureOf(element: Element): string {
  return element.id || `${element.tagName} ${element.getAttribute("aria-label") ?? element.textContent}`;
}

// Afterwards the focus is on the same control, or on the one in its place, or else on `fallback`.
export function keepingFocus(fallback: HTMLElement, redraw: () => void): void {
  const before = document.activeElement;
  if (before === null || before === document.body) return redraw();
  const signature = signatureOf(before);
  const ancestors: Element[] = [];
  for (let above = before.parentElement; above !== null; above = above.parentElement) ancestors.push(above);
  const controlsIn = (scope: Element): HTMLElement[] => [...scope.querySelectorAll<HTMLElement>(focusable)];
  const allBefore = controlsIn(document.body);
  redraw();
  if (document.activeElement === before && before.getClientRects().length > 0) return;
  const scope = ancestors.find((one) => one.getClientRects().length > 0) ?? document.body;
  const all = controlsIn(scope);
  // Those that were there are now out of the page, or still in the scope.
  const former = allBefore.filter((one) => !one.isConnected || scope.contains(one));
  const isLike = (one: Element): boolean => signatureOf(one) === signature;
  const like = all.filter(isLike);
  const turn = Math.min(former.filter(isLike).indexOf(before as HTMLElement), like.length - 1);
  const next =
    like[turn] ??
    (scope === fallback ? undefined : all[Math.min(former.indexOf(before as HTMLElement), all.length - 1)]);
  next?.focus({ preventScroll: true });
  if (document.activeElement !== next) fallback.focus({ preventScroll: true });
}
