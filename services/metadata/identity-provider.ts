// Sign-in by OpenID Connect: the authorization code flow, with PKCE from the browser or the command line.
import * as oidc from "openid-client";
import { unauthenticated, unavailable } from "#lib/errors/codes/cluster.ts";
import type { SignedIn } from "./state/access.ts";

export interface OidcConfig {
  readonly issuer: string;
  readonly clientId: string;
  /** Unset for a public client. */
  readonly clientSecret?: string | undefined;
  /** The frontend, as browsers reach it. */
  readonly publicUrl: string;
  readonly scopes?: string | undefined;
  /** A name, or a path with dots. */
  readonly groupsClaim?: string | undefined;
  readonly sessionHours?: number | undefined;
}

const timeoutSeconds = 10;

function reasonOf(error: unknown): string {
  const { message, cause, error: code, error_description: description } = error as Error & Record<string, string>;
  const reason = code
    ? [code, description].filter(Boolean).join(": ")
    : cause instanceof Error
      ? cause.message
      : message;
  return reason.slice(0, 300);
}

function groupsIn(claims: object, name: string): string[] | undefined {
  const at = (within: unknown, step: string): unknown => (within as Record<string, unknown> | undefined)?.[step];
  const found = at(claims, name) ?? name.split(".").reduce(at, claims);
  return found == null ? undefined : [found].flat().filter((group) => typeof group === "string");
}

export class IdentityProvider {
  private discovery: Promise<oidc.Configuration> | undefined;
  private readonly callback: string;

  constructor(private readonly config: OidcConfig) {
    this.callback = `${config.publicUrl.replace(/\/$/, "")}/sign-in/callback`;
  }

  /** The challenge is the nonce too, which binds the answer to its asker where a provider ignores PKCE. */
  async urlFor(challenge: string, state: string): Promise<string> {
    const { scopes: scope = "openid profile email" } = this.config;
    const proof = { code_challenge: challenge, code_challenge_method: "S256", nonce: challenge };
    return oidc.buildAuthorizationUrl(await this.discovered(), { redirect_uri: this.callback, scope, state, ...proof })
      .href;
  }

  async identify(answer: string, verifier: string, state: string): Promise<SignedIn> {
    const [provider, { groupsClaim = "groups", sessionHours = 12 }] = [await this.discovered(), this.config];
    try {
      const expectedNonce = await oidc.calculatePKCECodeChallenge(verifier);
      const checks = { pkceCodeVerifier: verifier, expectedState: state, expectedNonce };
      const url = Object.assign(new URL(this.callback), { search: answer });
      const granted = await oidc.authorizationCodeGrant(provider, url, checks);
      const own = granted.claims() as oidc.IDToken;
      const isWhole = groupsIn(own, groupsClaim) || !provider.serverMetadata().userinfo_endpoint;
      const claims = isWhole ? own : { ...(await oidc.fetchUserInfo(provider, granted.access_token, own.sub)), ...own };
      const user = (claims.email_verified !== false && claims.email) || claims.preferred_username || own.sub;
      const groups = groupsIn(claims, groupsClaim) ?? [];
      return {
        user: String(user).slice(0, 256),
        subject: own.sub.slice(0, 256),
        groups,
        lifetimeMs: sessionHours * 3_600_000,
      };
    } catch (error) {
      throw unauthenticated(`the sign-in failed: ${reasonOf(error)}`);
    }
  }

  private discovered(): Promise<oidc.Configuration> {
    const { issuer, clientId, clientSecret } = this.config;
    const isLoopback = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(new URL(issuer).hostname);
    const execute = [oidc.enableNonRepudiationChecks, ...(isLoopback ? [oidc.allowInsecureRequests] : [])];
    const proof = clientSecret ? oidc.ClientSecretBasic(clientSecret) : oidc.None();
    this.discovery ??= oidc
      .discovery(new URL(issuer), clientId, undefined, proof, { execute, timeout: timeoutSeconds })
      .catch((error) => {
        this.discovery = undefined;
        throw unavailable(`the identity provider ${issuer}`, reasonOf(error));
      });
    return this.discovery;
  }
}
