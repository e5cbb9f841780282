/** `undefined` where `text` is not JSON, such as a proxy's error page. */
export function tryJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
