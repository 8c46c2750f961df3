// Trigonometry in degrees. As in PostgreSQL, each result is scaled by that at 30, 45 or 60 degrees, which is thus exact.
import { once } from "#lib/kernel/sql.ts";
import { type Template, total } from "../core/lowering.ts";
import { type Row, row } from "../core/overloads.ts";
import { beyondOne, domain, isInfinite } from "./math-domains.ts";

const sineTo30: Template = (x) => `sin(radians(${x})) / sin(radians(30)) / 2`;
const cosineTo60: Template = (x) => `1 - (1 - cos(radians(${x}))) / (1 - cos(radians(60))) / 2`;
const sineTo90: Template = (x) => `(CASE WHEN ${x} <= 30 THEN ${sineTo30(x)} ELSE ${cosineTo60(`90 - ${x}`)} END)`;
const cosineTo90: Template = (x) => `(CASE WHEN ${x} <= 60 THEN ${cosineTo60(x)} ELSE ${sineTo30(`90 - ${x}`)} END)`;

/** `body` is given the like angle of the first quadrant, and the signs of the sine and the cosine. */
function ofAngle(name: string, body: Template): Row {
  const template: Template = (x) =>
    once(`abs(${x} % 360)`, (turn) =>
      once(`least(${turn}, 360 - ${turn})`, (half) =>
        once(`least(${half}, 180 - ${half})`, (angle) =>
          body(
            angle,
            `(CASE WHEN (${x} % 360 < 0) = (${turn} > 180) THEN 1 ELSE -1 END)`,
            `(CASE WHEN ${half} > 90 THEN -1 ELSE 1 END)`,
          ),
        ),
      ),
    );
  return row(`${name}(float64): float64`, template, domain(name, isInfinite));
}

function ratio(name: string, above: Template, below: Template): Row {
  const of: Template = (x) => `(${above(x)} / ${below(x)})`;
  return ofAngle(name, (x, sine, cosine) => `${sine} * ${cosine} * (${of(x)} / ${of("45")}) + 0`);
}

const byArcsine: Template = (x) => `asin(${x}) / asin(0.5) * 30`;
const byArccosine: Template = (x) => `acos(${x}) / acos(0.5) * 60`;
const arcsine: Template = (x) => `(CASE WHEN ${x} <= 0.5 THEN ${byArcsine(x)} ELSE 90 - ${byArccosine(x)} END)`;
const arccosine: Template = (x) =>
  `CASE WHEN ${x} < 0 THEN 90 + ${arcsine(`-${x}`)} WHEN ${x} <= 0.5 THEN 90 - ${byArcsine(x)} ELSE ${byArccosine(x)} END`;

export const degreeFunctions: readonly Row[] = [
  ofAngle("sind", (x, sine) => `${sine} * ${sineTo90(x)}`),
  ofAngle("cosd", (x, _, cosine) => `${cosine} * ${cosineTo90(x)}`),
  ratio("tand", sineTo90, cosineTo90),
  ratio("cotd", cosineTo90, sineTo90),
  row("asind(float64): float64", (x) => `sign(${x}) * ${arcsine(`abs(${x})`)}`, domain("asind", beyondOne)),
  row("acosd(float64): float64", arccosine, domain("acosd", beyondOne)),
  row("atand(float64): float64", (x) => `atan(${x}) / atan(1) * 45`, total),
  row("atan2d(float64, float64): float64", (y, x) => `atan2(${y}, ${x}) / atan(1) * 45`, total),
];
