// Tokens are JWTs. Only the metadata service holds the cluster's secret, from which every key comes.
import { hkdfSync, webcrypto } from "node:crypto";
import { errors, jwtVerify, SignJWT } from "jose";
import QuickLru from "quick-lru";
import { unauthenticated } from "#lib/errors/codes/cluster.ts";
import type { Claims } from "./state/authority.ts";
import type { Rows } from "./state/rows.ts";

type SigningKey = Pick<Rows["keys"], "id" | "salt">;

/** Signs what must work while the metadata is lost, and the tokens of jobs, which end with them. */
const rootKey: SigningKey = { id: "root", salt: "" };

function derive(secret: string, purpose: string, salt: string): Uint8Array {
  return new Uint8Array(hkdfSync("sha256", secret, salt, purpose, 32));
}

/** Lets an extent node verify grants, and sign no token. */
export function storageKeyOf(secret: string): string {
  return Buffer.from(derive(secret, "grants", "")).toString("base64url");
}

export interface Tokens {
  /** `expires` is in milliseconds since 1970. */
  sign(claims: Claims, options?: { readonly key?: SigningKey; readonly expires?: number }): Promise<string>;
  /** Checks only the signature and the expiry. */
  verify(token: string, findKey: (id: string) => Promise<SigningKey | undefined>): Promise<Claims>;
}

export function tokensFrom(secret: string): Tokens {
  const verified = new QuickLru<string, Claims & { exp?: number }>({ maxSize: 10_000 });
  // Each job takes four signatures, and importing a key costs more than one.
  const imported = new QuickLru<string, Promise<webcrypto.CryptoKey>>({ maxSize: 16 });
  const secretOf = ({ salt }: SigningKey): Promise<webcrypto.CryptoKey> => {
    const algorithm = { name: "HMAC", hash: "SHA-256" };
    const key =
      imported.get(salt) ??
      webcrypto.subtle.importKey("raw", derive(secret, "tokens", salt), algorithm, false, ["sign", "verify"]);
    imported.set(salt, key);
    return key;
  };
  return {
    async sign(claims, { key = rootKey, expires } = {}) {
      const payload = { ...claims, exp: expires === undefined ? undefined : Math.ceil(expires / 1000) };
      const token = await new SignJWT(payload)
        .setProtectedHeader({ alg: "HS256", kid: key.id })
        .sign(await secretOf(key));
      verified.set(token, payload);
      return token;
    },
    async verify(token, findKey) {
      const known = verified.get(token);
      if (known && (known.exp ?? Infinity) * 1000 > Date.now()) return known;
      const keyOf = async ({ kid }: { kid?: unknown }): Promise<webcrypto.CryptoKey> => {
        const key = kid === rootKey.id ? rootKey : await findKey(String(kid));
        if (!key) throw unauthenticated("its token is not one of this cluster's");
        return secretOf(key);
      };
      try {
        const { payload, protectedHeader } = await jwtVerify<Claims>(token, keyOf, { algorithms: ["HS256"] });
        // A key that rotates may have leaked, so it vouches for users alone.
        if ((protectedHeader.kid === rootKey.id) === (payload.use === "user")) throw new errors.JWTInvalid();
        verified.set(token, payload);
        return payload;
      } catch (error) {
        if (!(error instanceof errors.JOSEError)) throw error;
        throw unauthenticated(
          error instanceof errors.JWTExpired ? "its token has expired" : "its token is not one of this cluster's",
        );
      }
    },
  };
}
