/** `33,595`. Not `toLocaleString`, which loads locale data and slows every start. */
export function grouped(value: number): string {
  return String(value).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function counted(count: number, singular: string, plural = `${singular}s`): string {
  return `${grouped(count)} ${count === 1 ? singular : plural}`;
}

/** `a, b and c`, or `a, b, c and 7 more`. */
export function listed(names: string[], most = 5): string {
  const shown =
    names.length > most ? [...names.slice(0, most), `${grouped(names.length - most)} more`] : names;
  return shown.length < 2 ? shown.join('') : `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}`;
}
