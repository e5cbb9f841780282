import { type ArtifactsOptions, listArtifacts } from '../../commands/artifacts.ts';
import { EXIT, inTerminal } from '../host.ts';
import { table } from '../style.ts';

export interface ArtifactsFlags extends ArtifactsOptions {
  json?: boolean;
}

export function run(options: ArtifactsFlags): Promise<void> {
  return inTerminal(options, async (host) => {
    const result = await listArtifacts(options, host);
    const rows = result.artifacts.map(({ status, destination }) =>
      status ? [status, destination] : [destination],
    );
    host.print(options.json ? JSON.stringify(result, undefined, 2) : table(rows));
    for (const finding of result.findings) host.emit({ kind: 'finding', finding });
    return result.ok ? EXIT.done : EXIT.failed;
  });
}
