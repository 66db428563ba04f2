import type { Locator } from "@playwright/test";
import { expect } from "./fixtures";

export const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true };

/** Gives a way to tap where a control is now, whatever is there by then. */
export async function aimAt(control: Locator): Promise<(at?: number) => Promise<void>> {
  await control.evaluate((element) => element.scrollIntoView({ block: "center" }));
  await control.tap({ trial: true });
  const box = await control.boundingBox();
  if (!box) throw new Error("the control has gone");
  const touchPoints = [{ x: box.x + box.width / 2, y: box.y + box.height / 2 }];
  const session = await control.page().context().newCDPSession(control.page());
  // Each tap carries the time that it was meant for, so that a busy machine does not stretch a gap.
  return async (at = Date.now()) => {
    await new Promise((resolve) => setTimeout(resolve, at - Date.now()));
    await session.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints, timestamp: at / 1000 });
    await session.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [], timestamp: at / 1000 });
  };
}

/** It does so again if the control moved just before, and so took neither tap. */
export async function tapTwice(control: Locator, gap: number): Promise<void> {
  const page = control.page();
  await page.evaluate(
    `window.wasTaken = false; addEventListener("click", (click) => { window.wasTaken ||= !click.defaultPrevented && !!click.target.closest("button") }, true)`,
  );
  do {
    const tap = await aimAt(control);
    const first = Date.now();
    await tap(first);
    await tap(first + gap);
  } while (!(await page.evaluate("window.wasTaken")));
}

/** Nothing lies over its middle. */
export async function expectUncovered(element: Locator): Promise<void> {
  const isOnTop = (own: Element) => {
    const { x, y, width, height } = own.getBoundingClientRect();
    return own.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  };
  await expect.poll(() => element.evaluate(isOnTop)).toBe(true);
}
