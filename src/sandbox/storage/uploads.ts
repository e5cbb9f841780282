import { createHash } from 'node:crypto';
import { z } from 'zod';
import { readBody } from '../google/api.ts';
import { badRequest, notImplemented } from '../google/errors.ts';
import type { StorageRequest } from './state.ts';

export const objectSettings = z
  .strictObject({
    name: z.string(),
    contentType: z.string(),
    cacheControl: z.string(),
    md5Hash: z.string(),
    metadata: z.record(z.string(), z.string()),
  })
  .partial();

export type Upload = z.output<typeof objectSettings> & { name: string; content: Buffer };

export const md5Of = (content: Buffer) => createHash('md5').update(content).digest('base64');

export function readUpload({ call, query }: StorageRequest): Upload {
  const type = query.get('uploadType');
  const contentType = call.headers['content-type'];
  if (type !== 'media' && type !== 'multipart') throw notImplemented(`uploadType=${type}`);
  const upload: Partial<Upload> & { content: Buffer } =
    type === 'media' ? { contentType, content: call.body } : readMultipart(call.body, contentType ?? '');
  const name = query.get('name') ?? upload.name;
  if (!name) throw badRequest('Required parameter: name', 'required');
  if (Buffer.byteLength(name) > 1024 || /[\r\n]/.test(name))
    throw badRequest('The object name is not valid.');
  if (upload.md5Hash && upload.md5Hash !== md5Of(upload.content)) {
    throw badRequest(`Provided MD5 hash "${upload.md5Hash}" doesn't match calculated MD5 hash.`);
  }
  return { ...upload, name };
}

function readMultipart(body: Buffer, contentType: string) {
  const boundary = /boundary=["']?([^"';]+)/.exec(contentType)?.[1];
  // Latin-1 maps each byte to one character, so binary content survives being split as text.
  const parts = `\r\n${body.toString('latin1')}`.split(`\r\n--${boundary}`).slice(1, -1);
  const [description, media] = parts.map((part) => {
    const end = part.indexOf('\r\n\r\n');
    const type = /content-type: *(.*)/i.exec(part.slice(0, end))?.[1];
    return { type, content: Buffer.from(part.slice(end + 4), 'latin1') };
  });
  if (!description || !media || parts.length !== 2)
    throw badRequest('A multipart upload has exactly two parts.');
  return {
    contentType: media.type,
    ...readBody(description.content, objectSettings),
    content: media.content,
  };
}
