import fc from "fast-check";

export const changesOfClock = [
  { zone: "UTC", at: "2024-02-29T00:00Z" },
  { zone: "America/New_York", at: "2026-03-08T07:00Z" },
  { zone: "America/New_York", at: "2026-11-01T06:00Z" },
  // By half an hour.
  { zone: "Australia/Lord_Howe", at: "2026-04-04T15:00Z" },
  { zone: "Australia/Lord_Howe", at: "2026-10-03T15:30Z" },
  // At midnight.
  { zone: "America/Santiago", at: "2024-04-07T03:00Z" },
  { zone: "America/Santiago", at: "2024-09-08T04:00Z" },
  // At 02:45, nearly 14 hours from UTC.
  { zone: "Pacific/Chatham", at: "2026-04-04T14:00Z" },
  // By two hours, and by a whole day.
  { zone: "Antarctica/Troll", at: "2026-10-25T01:00Z" },
  { zone: "Pacific/Apia", at: "2011-12-30T10:00Z" },
];

const listed = (values) =>
  fc.subarray(values, { minLength: 1 }).map((some) => ({ text: some.join(), has: (n) => some.includes(n) }));
const stepped = (...steps) =>
  fc.constantFrom(...steps).map((step) => ({ text: `*/${step}`, has: (n) => n % step === 0 }));

/** Schedules, each with its own test of a local time. */
export const cronCases = fc
  .tuple(fc.oneof(listed([0, 15, 30, 59]), stepped(7, 20)), fc.oneof(listed([0, 1, 2, 3, 23]), stepped(1, 2)))
  .map(([minutes, hours]) => ({
    text: `${minutes.text} ${hours.text} * * *`,
    matches: (date) => minutes.has(date.getUTCMinutes()) && hours.has(date.getUTCHours()),
  }));
