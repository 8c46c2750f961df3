import { pathRoutines } from "./json/path/routines.ts";
import { jsonRoutines } from "./json/routines.ts";
import { numericRoutines } from "./numeric/routines.ts";
import { rangeRoutines } from "./range/routines.ts";
import { formatText } from "./text/format.ts";
import { formatNumber, scanNumber } from "./text/format-number.ts";
import { arrayFromText, recordFromText } from "./text/nested.ts";
import { regexRoutines } from "./text/regex-routines.ts";
import { stringRoutines } from "./text/strings.ts";
import { formatInterval, formatMoment } from "./time/format.ts";
import { styledInterval } from "./time/interval-styles.ts";
import { parseInterval } from "./time/parse-interval.ts";
import { parseMoment, resolveZone } from "./time/parse-moment.ts";
import { scanMoment } from "./time/scan.ts";

/** Takes texts, and is not called if one is null. Undefined stands for a null result. Lists travel as JSON. */
export type Routine = (...args: never[]) => string | number | boolean | undefined;

export const routines = {
  ...jsonRoutines,
  ...numericRoutines,
  ...pathRoutines,
  ...rangeRoutines,
  ...regexRoutines,
  ...stringRoutines,
  arrayFromText,
  formatInterval,
  formatMoment,
  formatNumber,
  formatText,
  parseInterval,
  parseMoment,
  recordFromText,
  resolveZone,
  scanMoment,
  scanNumber,
  styledInterval,
} satisfies Record<string, Routine>;

export type RoutineName = keyof typeof routines;
