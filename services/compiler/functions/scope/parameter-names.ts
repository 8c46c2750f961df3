// The names that .NET gives to parameters, for calls that name their arguments. A call may use the start of a list.
const byMember: Readonly<Record<string, string>> = {
  "Substring Remove": "startIndex length, startIndex count",
  Insert: "startIndex value",
  Replace: "oldValue newValue, oldChar newChar",
  Split: "separator options, separator count",
  "PadLeft PadRight": "totalWidth paddingChar",
  "Contains StartsWith EndsWith IndexOf LastIndexOf Equals CompareTo":
    "value comparisonType, value startIndex comparisonType",
  ToString: "format provider, provider",
  "Add Subtract AddYears AddDays AddHours AddMinutes AddSeconds AddMilliseconds AddTicks": "value",
  AddMonths: "months",
  "Skip Take": "count",
  "Select SelectMany Sum Average Min Max": "selector",
  "Where Any All Count First Last Single FirstOrDefault LastOrDefault SingleOrDefault": "predicate",
  "OrderBy OrderByDescending ThenBy ThenByDescending": "keySelector comparer",
  "GroupBy ToDictionary": "keySelector elementSelector",
  Aggregate: "func, seed func resultSelector",
  Next: "maxValue, minValue maxValue",
  "String.Compare": "strA strB ignoreCase, strA strB comparisonType",
  "String.Equals": "a b comparisonType",
  "String.Join": "separator values, separator value",
  "String.Format": "format arg0 arg1 arg2, provider format arg0 arg1 arg2",
  "String.IsNullOrEmpty String.IsNullOrWhiteSpace": "value",
  "Math.Round": "a, d decimals mode, d mode, value digits mode, value mode",
  "Math.Min Math.Max": "val1 val2",
  "Math.Pow": "x y",
  "Enumerable.Range": "start count",
  "Enumerable.Repeat": "element count",
  "Regex.IsMatch Regex.Match Regex.Matches Regex.Split": "input pattern options",
  "Regex.Replace": "input pattern replacement options, input pattern evaluator options",
  "new:Regex": "pattern options",
  "new:DateTime":
    "year month day hour minute second millisecond kind, year month day hour minute second kind, ticks kind",
  "new:TimeSpan": "ticks, hours minutes seconds, days hours minutes seconds milliseconds",
  "DateTime.Parse": "s provider styles",
  "DateTime.ParseExact": "s format provider style, s formats provider style",
  "DateTime.DaysInMonth DateTime.IsLeapYear": "year month",
  "DateTime.SpecifyKind": "value kind",
  "Int32.Parse Int64.Parse Double.Parse Decimal.Parse": "s style provider, s provider",
  "Int32.TryParse Int64.TryParse Double.TryParse Decimal.TryParse DateTime.TryParse": "s result",
};

const names = new Map(
  Object.entries(byMember).flatMap(([members, lists]) =>
    members
      .split(" ")
      .map((member) => [member.replace(":", " "), lists.split(", ").map((list) => list.split(" "))] as const),
  ),
);

export function parameterNames(member: string): readonly (readonly string[])[] {
  return names.get(member) ?? [];
}
