import { parse } from 'unbash';
import { positionAt } from '../core/position.ts';
import { walk } from './tree.ts';

export interface Part {
  name: string;
  line: number;
  bytes: number;
}

/** The biggest functions and here-documents of a script, biggest first. */
export function largestParts(script: string, each = 3): Part[] {
  const functions: (Omit<Part, 'line'> & { pos: number })[] = [];
  const documents: typeof functions = [];
  walk(parse(script), (node) => {
    if (node.type === 'Function') {
      const bytes = Buffer.byteLength(script.slice(node.pos, node.end));
      functions.push({ name: `function ${node.name.text}`, pos: node.pos, bytes });
    } else if (node.type === 'HereDoc') {
      const bytes = Buffer.byteLength(node.body.text);
      documents.push({ name: `here-document ${node.delimiter?.value}`, pos: node.pos, bytes });
    }
    return !('text' in node) || node.text.includes('<<');
  });
  const bySize = (a: { bytes: number }, b: { bytes: number }) => b.bytes - a.bytes;
  return [functions, documents]
    .flatMap((parts) => parts.sort(bySize).slice(0, each))
    .sort(bySize)
    .map(({ name, pos, bytes }) => ({ name, bytes, line: positionAt(script, pos).line }));
}
