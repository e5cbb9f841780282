const ASSIGNED = /(?:token|key|passw(?:or)?d|secret|cert|credential)\w*["']?\s*[:= ]\s*["']?([^\s"'$]{6,})/gi;
const RUN = /[A-Za-z0-9+/=_-]{16,}/g;

const looksRandom = (run: string) =>
  /[A-Za-z]\d+[A-Za-z]/.test(run) && !/^[a-z\d/_-]*[/_-][a-z\d/_-]*$/.test(run);

/**
 * Hides what someone else's text (an API's error, a serial console) repeats of the secrets in
 * `sources`: values given to a secret's name, and long random strings, whole or in part.
 */
export function redact(text: string, sources: string[]): string {
  const named = sources.flatMap((source) => [...source.matchAll(ASSIGNED)].map(([, value = '']) => value));
  const secrets = named.filter((value) => !/^[a-z]+[.,:]?$/.test(value) || text.includes(`=${value}`));
  const withoutNamed = secrets.reduce((rest, secret) => rest.replaceAll(secret, '[hidden]'), text);
  return withoutNamed.replace(RUN, (run) => {
    const tail = run.slice(-16);
    return looksRandom(run) && sources.some((source) => source.includes(tail)) ? '[hidden]' : run;
  });
}

/** A URL without the password or signed query that it may carry. */
export function publicPart(url: string): string {
  return url.replace(/\/\/[^/@\s]*@/g, '//').replace(/\?[^\s,]*/g, '');
}

/** An error's first line, to keep or to publish. The rest may quote a hook's output or a console. */
export function headline(message: string): string {
  return publicPart(message.split('\n', 1).join('')).slice(0, 500);
}
