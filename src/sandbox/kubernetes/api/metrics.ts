import type { Resource } from './resources.ts';

/** What one API server has counted since it started. */
export class Metrics {
  private readonly lines = new Set<string>();

  count({ name, apiVersion, removedIn }: Resource, subresource = ''): void {
    if (!removedIn) return;
    const [group, version] = apiVersion.split('/');
    const labels = { group, removed_release: `1.${removedIn}`, resource: name, subresource, version };
    const pairs = Object.entries(labels).map(([key, value]) => `${key}="${value}"`);
    this.lines.add(`apiserver_requested_deprecated_apis{${pairs.join()}} 1\n`);
  }

  get text(): string {
    return ['# TYPE apiserver_requested_deprecated_apis gauge\n', ...this.lines].join('');
  }
}
