export function host(url: string): string {
  return new URL(url).hostname;
}

export function parameter(url: string, name: string): string | null {
  return new URL(url).searchParams.get(name);
}
