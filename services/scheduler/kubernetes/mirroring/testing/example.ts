import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseAllDocuments } from "yaml";

const text = readFileSync(join(import.meta.dirname, "../../../../../examples/kubernetes/mirror.yaml"), "utf8");

export const [exampleVc, exampleMirror] = parseAllDocuments(text).map((document) => document.toJS());

export const operatorConfig = {
  ...{ namespace: "orrery", instance: "orrery", namespacePrefix: "orrery-vc-", frontend: "http://frontend" },
  crews: { image: "orrery:1", imagePullSecrets: [], resources: {}, podSpec: {}, networkPolicy: true },
};
