// Instants and local times are both milliseconds since 1970. A local time is what the zone's clocks show, read as UTC.
import { badTimeZone } from "../errors/codes/job.ts";

/** Further than any zone is from UTC, and less than any two of a zone's changes are apart. */
const reachMs = 86_400_000;

export class Zone {
  private readonly format: Intl.DateTimeFormat;

  constructor(name: string) {
    try {
      this.format = new Intl.DateTimeFormat("en-US", { timeZone: name, timeZoneName: "longOffset" });
    } catch {
      throw badTimeZone(name).hinting("give an IANA name, such as Europe/Berlin or UTC");
    }
  }

  localAt(instant: number): number {
    const [, sign, hours = 0, minutes = 0, seconds = 0] =
      /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(this.format.format(instant)) ?? [];
    return instant + (sign === "-" ? -1000 : 1000) * (3600 * +hours + 60 * +minutes + +seconds);
  }

  /** When the clocks first show this time or a later one: the first of two, or the jump that skips it. */
  instantOf(local: number): number {
    const guesses = [local - reachMs, local + reachMs].map((near) => local - (this.localAt(near) - near));
    let [early, late] = [Math.min(...guesses), Math.max(...guesses)];
    if (early === late || this.localAt(early) === local) return early;
    while (late - early > 1) {
      const middle = Math.floor((early + late) / 2);
      if (this.localAt(middle) >= local) late = middle;
      else early = middle;
    }
    return late;
  }
}
