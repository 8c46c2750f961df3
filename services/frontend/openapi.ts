// The OpenAPI document. It is worked out from the table of routes when it is first asked for.
import swagger from "@fastify/swagger";
import type { FastifyInstance, FastifySchema } from "fastify";
import * as z from "zod/mini";
import { contentTypes, pathFields, type Route } from "#lib/api/route.ts";
import { routes, rowsHeadSchema } from "#lib/api/routes.ts";
import { failureSchema } from "#lib/errors/failure.ts";
import { requestIdHeader, vcHeader } from "#lib/http/rpc.ts";
import { dataTypeSchema } from "#lib/types/data-type.ts";
import manifest from "../../package.json" with { type: "json" };

const errorSchema = z.object({ error: failureSchema });
const names = z.registry<{ id: string }>().add(dataTypeSchema, { id: "DataType" }).add(errorSchema, { id: "Error" });

const bytesSchema = { type: "string", format: "binary" };
const headersSchema = {
  type: "object",
  properties: {
    [vcHeader]: { type: "string", description: "The virtual cluster to act in, for the operator's token." },
    [requestIdHeader]: { type: "string", description: "A change that is repeated under one key is made once." },
  },
};

export async function describeRoutes(app: FastifyInstance): Promise<void> {
  const shared: Record<string, object> = {};

  /** The plugin points a reference to `definitions` at the document's shared schemas. */
  const jsonSchema = (schema: z.ZodMiniType): object => {
    const options = { target: "draft-7", io: "input", metadata: names } as const;
    const { definitions, properties } = z.toJSONSchema(z.object({ schema }), options);
    Object.assign(shared, definitions);
    return properties?.schema as object;
  };

  const answerOf = ({ output }: Route): object => {
    if (typeof output !== "string") return { description: "Done.", ...jsonSchema(output) };
    const [description, schema] =
      output === "bytes"
        ? ["The bytes.", bytesSchema]
        : ["This object on one line, then each row as a JSON array of strings and nulls.", jsonSchema(rowsHeadSchema)];
    return { description, content: { [contentTypes[output]]: { schema } } };
  };

  const schemaOf = (operationId: string, route: Route): FastifySchema => {
    const fields = (inPath: boolean): object | undefined => {
      const some = Object.entries(route.input.shape).filter(([name]) => pathFields(route).includes(name) === inPath);
      return some.length > 0 ? jsonSchema(z.strictObject(Object.fromEntries(some))) : undefined;
    };
    return {
      operationId,
      summary: route.summary,
      tags: route.path.split("/").slice(2, 3),
      headers: headersSchema,
      params: fields(true),
      [route.body === "json" ? "body" : "querystring"]: fields(false),
      ...(route.body === "bytes" && { body: { content: { [contentTypes.bytes]: { schema: bytesSchema } } } }),
      response: { 200: answerOf(route), default: { description: "A failure.", ...jsonSchema(errorSchema) } },
    };
  };

  await app.register(swagger, {
    openapi: {
      openapi: "3.1.0",
      info: { title: "Orrery", version: manifest.version },
      components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
      security: [{ token: [] }],
    },
    transform({ url, route: { config } }) {
      const name = config?.operation;
      return { url, schema: name ? schemaOf(name, routes[name]) : { hide: true } };
    },
    transformObject(document) {
      const { openapiObject } = document as Extract<typeof document, { openapiObject: unknown }>;
      const schemas = JSON.parse(JSON.stringify(shared).replaceAll("#/definitions/", "#/components/schemas/"));
      return { ...openapiObject, components: { ...openapiObject.components, schemas } } as typeof openapiObject;
    },
  });
  app.get("/v1/openapi.json", { config: { public: true } }, async () => app.swagger());
}
