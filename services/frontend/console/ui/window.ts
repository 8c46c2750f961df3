import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** Browsers draw no box taller than about this. */
const tallest = 15_000_000;
const spare = 10;

export interface RowWindow {
  /** For the element that scrolls. */
  readonly ref: RefObject<HTMLDivElement>;
  /** The rows to draw, and the pixels to leave above and below them. */
  readonly start: number;
  readonly end: number;
  readonly above: number;
  readonly below: number;
}

/** Which of many rows of one height are in sight. */
export function useRowWindow(count: number, rowHeight: number): RowWindow {
  const ref = useRef<HTMLDivElement>(null);
  const [{ top, height }, setView] = useState({ top: 0, height: 800 });
  useLayoutEffect(() => {
    const box = ref.current;
    if (!box) return undefined;
    const measure = (): void => setView({ top: box.scrollTop, height: box.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(box);
    box.addEventListener("scroll", measure, { passive: true });
    return () => {
      observer.disconnect();
      box.removeEventListener("scroll", measure);
    };
  }, [count === 0]);
  const whole = Math.min(tallest, count * rowHeight);
  const hidden = (count * rowHeight - whole) * Math.min(1, top / Math.max(1, whole - height));
  const start = Math.max(0, Math.min(count, Math.floor((top + hidden) / rowHeight) - spare));
  const end = Math.min(count, start + Math.ceil(height / rowHeight) + 2 * spare);
  const above = Math.max(0, start * rowHeight - hidden);
  return { ref, start, end, above, below: Math.max(0, whole - above - (end - start) * rowHeight) };
}
