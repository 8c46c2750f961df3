import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Output } from "#lib/api/routes.ts";
import type { Failure } from "#lib/errors/error.ts";
import { Problem } from "../ui/page.tsx";
import { call, failureOf, server } from "./api.ts";
import logo from "./logo.svg";
import { goToProvider, type Issued, issuedTokens, returnedFromProvider } from "./provider.ts";

export type Identity = Output<"identify">;

export async function signOut(): Promise<void> {
  for (const { token } of issuedTokens()) {
    sessionStorage.setItem("token", token);
    await call("signOut", {}, { signal: AbortSignal.timeout(5000) }).catch(() => undefined);
  }
  sessionStorage.clear();
  location.reload();
}

/** `orrery ui` prints a link that ends in its token. A browser sends that part to no server. */
function knownToken(): string | null {
  const linked = /^#token=(\S+)$/.exec(location.hash)?.[1];
  if (linked) history.replaceState(null, "", location.pathname + location.search);
  return linked ?? sessionStorage.getItem("token");
}

export function SignIn({
  onSignedIn,
  children,
}: {
  onSignedIn(identity: Identity): void;
  children: ComponentChildren;
}): JSX.Element | null {
  const [returned] = useState(returnedFromProvider);
  const [known] = useState(knownToken);
  const [failure, setFailure] = useState<Failure>();
  const attempt = async (token: string): Promise<void> => {
    if (!/^[!-~]+$/.test(token))
      return setFailure({
        code: "UNAUTHENTICATED",
        fault: "user",
        message: "a token has no spaces or special letters",
      });
    sessionStorage.setItem("token", token);
    sessionStorage.removeItem("operator");
    try {
      const identity = await call("identify", {});
      if (identity.role === "operator") sessionStorage.setItem("operator", "yes");
      onSignedIn(identity);
    } catch (error) {
      const { hint, ...refusal } = failureOf(error);
      if (refusal.fault === "user") sessionStorage.removeItem("token");
      setFailure(refusal);
    }
  };
  const fail = (error: unknown): void => setFailure(failureOf(error));
  const choose = (issued: Issued[]): Promise<void> =>
    attempt((issued.find(({ vc }) => vc === localStorage.getItem("vc")) ?? issued[0])?.token ?? "");
  useEffect(() => void (returned ? returned.then(choose, fail) : known && attempt(known)), []);
  if ((known || returned) && !failure) return null;
  const submit = (event: JSX.TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    void attempt(String(new FormData(event.currentTarget).get("token")).trim());
  };
  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <h1>
          <img src={logo} alt="" /> Orrery {children}
        </h1>
        {server.hasSignIn && (
          <button type="button" class="primary" onClick={() => goToProvider().catch(fail)}>
            Use single sign-on
          </button>
        )}
        <label>
          Token{" "}
          <input
            name="token"
            type="password"
            required
            autocomplete="current-password"
            ref={(input) => input?.focus()}
          />
        </label>
        {failure && <Problem failure={failure} />}
        <button type="submit" class={server.hasSignIn ? "" : "primary"}>
          Sign in
        </button>
        <p class="muted">
          {server.setting === "folder" ? (
            <>
              Open the link that <code>orrery ui</code> has printed.
            </>
          ) : (
            <>
              Use your <code>ORRERY_TOKEN</code>. An admin makes one with <code>orrery token create</code>.
            </>
          )}
        </p>
      </form>
    </main>
  );
}
