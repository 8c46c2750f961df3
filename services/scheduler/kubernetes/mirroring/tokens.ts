// The writer's token with which a Mirror's pod reaches its own cluster. It is only ever in a Secret.
import { type MetadataEndpoint, metadataAt } from "#lib/cluster/metadata-api.ts";
import { unauthenticated } from "#lib/errors/codes/cluster.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import { type Address, ignoring, statuses } from "../client.ts";
import type { Context } from "../context.ts";
import { keyOf } from "../control/informer.ts";
import { kinds, type Secret } from "../kinds.ts";
import { childMetadata, tokenKey } from "./manifests.ts";
import { renewalMs } from "./plan.ts";

const issuedAnnotation = "orrery.dev/issued";

const noteOf = (mirror: Address): string => `Mirror ${keyOf(mirror)}`;

export class MirrorTokens {
  private readonly endpoint: MetadataEndpoint;

  constructor(private readonly context: Context) {
    this.endpoint = metadataAt(context.config.metadata);
  }

  async ensure(vc: string, mirror: Address): Promise<void> {
    const { kube, config } = this.context;
    const metadata = childMetadata(config, vc, mirror);
    if (await this.serves(await kube.get(kinds.secret, metadata))) return;
    await this.revoke(vc, mirror);
    const terms = { role: "writer", note: noteOf(mirror), lifetimeMs: 3 * renewalMs } as const;
    const { token } = await this.context.metadata(vc).createToken(terms);
    await kube.apply(kinds.secret, {
      metadata: { ...metadata, annotations: { ...metadata.annotations, [issuedAnnotation]: new Date().toISOString() } },
      data: { [tokenKey]: Buffer.from(token).toString("base64") },
    });
  }

  async withdraw(vc: string, mirror: Address): Promise<void> {
    const { kube, config } = this.context;
    await this.revoke(vc, mirror);
    // A namespace that is gone has taken the operator's rights in it along.
    await kube.remove(kinds.secret, childMetadata(config, vc, mirror)).catch(ignoring(statuses.forbidden));
  }

  private async serves(secret: Secret | undefined): Promise<boolean> {
    const token = Buffer.from(secret?.data?.[tokenKey] ?? "", "base64").toString();
    const isFresh = Date.now() - Date.parse(secret?.metadata.annotations?.[issuedAnnotation] ?? "") < renewalMs;
    if (!token || !isFresh) return false;
    try {
      await this.endpoint.as({ token }).identify({});
      return true;
    } catch (error) {
      if (toOrreryError(error).code !== unauthenticated.code) throw error;
      return false;
    }
  }

  private async revoke(vc: string, mirror: Address): Promise<void> {
    const metadata = this.context.metadata(vc);
    for (const token of await metadata.listTokens({}))
      if (token.vc === vc && token.note === noteOf(mirror) && token.revoked === undefined)
        await metadata.revokeToken({ id: token.id });
  }
}
