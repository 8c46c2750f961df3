const spellings = [
  "microsecond us usec usecs usecond useconds microseconds microsecon",
  "millisecond ms msec msecs msecond mseconds milliseconds millisecon",
  "second s sec secs seconds",
  "minute m min mins minutes",
  "hour h hr hrs hours",
  "day d days",
  "week w weeks",
  "month mon mons months",
  "quarter qtr",
  "year y yr yrs years",
  "decade dec decs decades",
  "century c cent centuries",
  "millennium mil mils millennia millenniums",
].map((line) => line.split(" "));

/** The unit of time that PostgreSQL means by a lower-case word such as `hrs`. */
export function unitNamed(word: string): string | undefined {
  return spellings.find((words) => words.includes(word))?.[0];
}

export function spellingsOf(unit: string): readonly string[] {
  return spellings.find(([name]) => name === unit) ?? [unit];
}
