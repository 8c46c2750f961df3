// When a cron schedule runs. The library walks only a calendar without changes of clock; the zone is applied here, so
// that both directions agree on each local time's one instant.
import { Cron } from "croner";
import { present } from "../errors/assert.ts";
import { badSchedule } from "../errors/codes/job.ts";
import { Zone } from "./zone.ts";

const usage = 'write minute, hour, day, month and weekday, as in "30 2 * * *", or @hourly, @daily, @weekly or @monthly';

function parse(text: string): Cron {
  if (/TZ=/.test(text)) throw badSchedule(text, "it names a zone").hinting("set the time zone apart from the schedule");
  // The library would take a text with a colon for a single date.
  if (!/^(@[a-z]+|[^\s:]+(\s+[^\s:]+){4})$/i.test(text.trim())) {
    throw badSchedule(text, "it does not have five fields").hinting(usage);
  }
  try {
    return new Cron(text.trim(), { mode: "5-part", utcOffset: 0, sloppyRanges: true });
  } catch (error) {
    throw badSchedule(text, (error as Error).message.replace(/^CronPattern: /, "")).hinting(usage);
  }
}

/** A run is known by its instant. Local times that one jump of the clocks skips make one run, at the jump. */
export class Schedule {
  readonly zone: Zone;
  private readonly cron: Cron;

  constructor(text: string, timeZone = "UTC") {
    this.cron = parse(text);
    this.zone = new Zone(timeZone);
    if (!this.cron.nextRun(new Date(0))) throw badSchedule(text, "no date matches it");
  }

  /** The first run later than this. */
  after(instant: number): number {
    let local = this.nextLocal(this.zone.localAt(instant));
    while (this.zone.instantOf(local) <= instant) local = this.nextLocal(local);
    return this.zone.instantOf(local);
  }

  /** The last run that is not later than this. */
  latestBy(instant: number): number {
    let local = this.localTimeOf(instant);
    // While an hour repeats, times that the clocks have yet to show again have had their run.
    while (this.zone.instantOf(this.nextLocal(local)) <= instant) local = this.nextLocal(local);
    return this.zone.instantOf(local);
  }

  before(instant: number): number {
    return this.latestBy(instant - 1);
  }

  /** The local time that a run stands for, even if the clocks skipped it. */
  localTimeOf(run: number): number {
    const justAfter = new Date(1000 * Math.floor(this.zone.localAt(run) / 1000) + 1000);
    return present(this.cron.previousRuns(1, justAfter)[0], "an earlier time of the schedule").getTime();
  }

  /** The runs whose local times lie between these two, or at either. */
  *runsBetween(firstLocal: number, lastLocal: number): Iterable<number> {
    let run = this.after(this.zone.instantOf(firstLocal) - 1);
    for (; this.localTimeOf(run) <= lastLocal; run = this.after(run))
      if (this.localTimeOf(run) >= firstLocal) yield run;
  }

  private nextLocal(local: number): number {
    return present(this.cron.nextRun(new Date(local)), "a later time of the schedule").getTime();
  }
}
