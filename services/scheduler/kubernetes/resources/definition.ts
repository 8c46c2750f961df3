// From a resource's schemas to its CustomResourceDefinition.
import * as z from "zod/mini";
import type { Kind, KubeObject } from "../client.ts";

export const group = "orrery.dev";
export const version = "v1alpha1";

export interface Column {
  readonly name: string;
  readonly type: "string" | "integer" | "boolean" | "date";
  readonly jsonPath: string;
  /** 1 shows it only with `-o wide`. */
  readonly priority?: 1;
}

/** A check in CEL, which the API server makes. */
export interface Rule {
  readonly rule: string;
  readonly message: string;
}

export interface Resource<T extends KubeObject> extends Kind<T> {
  readonly shortName: string;
  readonly scope: "Cluster" | "Namespaced";
  readonly description: string;
  readonly maxNameLength: number;
  readonly namePattern?: string;
  readonly spec: z.ZodMiniType;
  readonly status: z.ZodMiniType;
  readonly columns: readonly Column[];
}

/** For `.check()`. */
export function rules(...validations: Rule[]): ReturnType<typeof z.meta<unknown>> {
  return z.meta({ "x-kubernetes-validations": validations });
}

/** For `.check()`: what the API server fills in. */
export function defaults(values: Readonly<Record<string, unknown>>): ReturnType<typeof z.meta<unknown>> {
  return z.meta({ defaults: values });
}

export const timestamp = z.string().check(z.meta({ format: "date-time" }));

export function timestampOf(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+Z$/, "Z");
}

const conditionSchema = z.object({
  type: z.string(),
  status: z.enum(["True", "False"]),
  reason: z.string(),
  message: z.string(),
  lastTransitionTime: timestamp,
  observedGeneration: z.optional(z.int()),
});
export type Condition = z.infer<typeof conditionSchema>;

export const conditionsSchema = z
  .array(conditionSchema)
  .check(z.meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] }));

/** A condition keeps its time for as long as its status stays. */
export function condition(
  earlier: readonly Condition[] | undefined,
  { holds, ...fields }: Pick<Condition, "type" | "reason" | "message" | "observedGeneration"> & { holds: boolean },
  now: number,
): Condition {
  const status = holds ? "True" : "False";
  const same = earlier?.find((other) => other.type === fields.type && other.status === status);
  return { ...fields, status, lastTransitionTime: same?.lastTransitionTime ?? timestampOf(now) };
}

type Json = Record<string, unknown>;

/** Kubernetes takes only structural schemas: one type for each field, and no word against unknown ones. */
function structural({ $schema, defaults = {}, propertyNames, anyOf, ...schema }: Json): Json {
  const { properties, items, additionalProperties, minimum, maximum } = schema as Record<string, Json | undefined>;
  if (anyOf) {
    const text = (anyOf as Json[]).find(({ type }) => type === "string");
    const isScalar = (anyOf as Json[]).every(({ type }) => type === "string" || type === "integer");
    if (!isScalar) return { ...schema, "x-kubernetes-preserve-unknown-fields": true };
    return { ...schema, "x-kubernetes-int-or-string": true, pattern: text?.pattern };
  }
  const withDefault = ([name, field]: [string, unknown]): [string, Json] => [
    name,
    { ...structural(field as Json), ...(name in (defaults as Json) && { default: (defaults as Json)[name] }) },
  ];
  const bound = (value: unknown): unknown => (Math.abs(Number(value)) === Number.MAX_SAFE_INTEGER ? undefined : value);
  return {
    ...schema,
    ...{ minimum: bound(minimum), maximum: bound(maximum) },
    properties: properties && Object.fromEntries(Object.entries(properties).map(withDefault)),
    items: items && structural(items),
    additionalProperties: additionalProperties && !properties ? structural(additionalProperties) : undefined,
  };
}

function versionsOf(resource: Resource<KubeObject>): Json[] {
  const { description, maxNameLength, namePattern, spec, status, columns } = resource;
  const name = { type: "string", maxLength: maxNameLength, pattern: namePattern };
  const openAPIV3Schema = {
    type: "object",
    description,
    required: ["spec"],
    properties: {
      apiVersion: { type: "string" },
      kind: { type: "string" },
      metadata: { type: "object", properties: { name } },
      spec: structural(z.toJSONSchema(spec)),
      status: structural(z.toJSONSchema(status)),
    },
  };
  const age = { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" };
  const served = { name: version, served: true, storage: true, subresources: { status: {} } };
  return [{ ...served, additionalPrinterColumns: [...columns, age], schema: { openAPIV3Schema } }];
}

export function definitionOf(resource: Resource<KubeObject>): KubeObject & Json {
  const { kind, plural, shortName, scope } = resource;
  const versions = versionsOf(resource);
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: {
      name: `${plural}.${group}`,
      // Deleting a definition would delete every resource of its kind.
      annotations: { "helm.sh/resource-policy": "keep" },
    },
    spec: {
      group,
      scope,
      names: { kind, plural, singular: kind.toLowerCase(), shortNames: [shortName], categories: ["orrery"] },
      versions,
    },
  };
}

/** The paths of all the fields that a definition has. */
export function fieldsOf({ spec }: Json): string[] {
  const pathsIn = ({ properties = {} }: Json): string[] =>
    Object.entries(properties as Record<string, Json>).flatMap(([name, field]) => [
      name,
      ...pathsIn(field).map((path) => `${name}.${path}`),
    ]);
  const { versions } = spec as { versions: { name: string; schema: { openAPIV3Schema: Json } }[] };
  return versions.filter(({ name }) => name === version).flatMap(({ schema }) => pathsIn(schema.openAPIV3Schema));
}
