// `npx vitest run -u definitions` writes the files again.
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { resources } from "./all.ts";
import { definitionOf } from "./definition.ts";

const heading = "# Generated from services/scheduler/kubernetes/resources.\n";
const yamlOf = (resource) => stringify(definitionOf(resource), { aliasDuplicateObjects: false, lineWidth: 0 });

test.each(resources)("crds/ holds the definition of $kind", async (resource) => {
  await expect(heading + yamlOf(resource)).toMatchFileSnapshot(`../../../../crds/${resource.plural}.yaml`);
});

test("the chart holds them all", async () => {
  const all = resources.map(yamlOf).join("---\n").replaceAll("{{", '{{"{{"}}');
  const template = `${heading}{{- if .Values.crds.install }}\n${all}{{- end }}\n`;
  await expect(template).toMatchFileSnapshot("../../../../charts/orrery/templates/crds.yaml");
});

test.each(resources)("every field of $kind explains itself", (resource) => {
  const silent = (schema, path) =>
    Object.entries(schema.properties ?? {}).flatMap(([name, field]) => [
      ...(field.description ? [] : [`${path}.${name}`]),
      ...silent(field, `${path}.${name}`),
    ]);
  const { spec, status } = definitionOf(resource).spec.versions[0].schema.openAPIV3Schema.properties;
  expect(silent({ properties: { spec, status } }, resource.kind)).toEqual([]);
});
