export interface Sample {
  labels: Record<string, string | undefined>;
  value: number;
}

/** The samples of one metric, in Prometheus' text format. */
export function samplesOf(text: string, metric: string): Sample[] {
  return [...text.matchAll(new RegExp(`^${metric}(?:\\{(.*)\\})? (\\S+)`, 'gm'))].map(
    ([, labels = '', value]) => ({
      labels: Object.fromEntries(
        [...labels.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g)].map(([, key = '', text]) => [key, text]),
      ),
      value: Number(value),
    }),
  );
}
