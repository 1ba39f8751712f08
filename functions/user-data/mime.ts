import { MIMEType } from 'node:util';
import { parseAllDocuments } from 'yaml';
import { contentHash } from '../../shared/model/hash.ts';
import { ClassProblem } from '../node-class/problem.ts';

export const NODE_CONFIG = 'application/node.eks.aws';
export const SHELL_SCRIPT = 'text/x-shellscript';

function malformed(problem: string): ClassProblem {
  return new ClassProblem('InvalidUserData', `spec.userData starts as a MIME archive, but ${problem}`);
}

function part(boundary: string, type: string, content: string): string {
  // cloud-init garbles what is not ASCII, unless it is encoded. nodeadm reads its own parts as they are.
  if (type === NODE_CONFIG || Buffer.byteLength(content) === content.length) {
    return `--${boundary}\nContent-Type: ${type}\n\n${content}\n`;
  }
  const encoded = Buffer.from(content).toString('base64').replace(/.{76}/g, '$&\n');
  return `--${boundary}\nContent-Type: ${type}; charset="utf-8"\nContent-Transfer-Encoding: base64\n\n${encoded}\n`;
}

function typeOf(content: string): string {
  if (content.startsWith('#cloud-config')) return 'text/cloud-config';
  if (content.startsWith('#!')) return SHELL_SCRIPT;
  return parseAllDocuments(content)[0]?.get('kind') === 'NodeConfig' ? NODE_CONFIG : SHELL_SCRIPT;
}

function boundaryOf(archive: string): string {
  const [headers = ''] = archive.split('\n\n', 1);
  const contentType = /^content-type:\s*(multipart\/[\w-]+\s*;.*)$/im.exec(headers.replace(/\n[ \t]+/g, ' '))?.[1];
  const boundary = contentType && new MIMEType(contentType).params.get('boundary');
  if (!boundary) throw malformed('its Content-Type is not multipart with a boundary');
  return boundary;
}

/** The user's archive is kept as it is, with one more part at its end. */
function extended(archive: string, type: string, content: string): string {
  const boundary = boundaryOf(archive);
  const end = archive.indexOf(`\n--${boundary}--`);
  if (end < 0) throw malformed('it has no closing boundary');
  return `${archive.slice(0, end)}\n${part(boundary, type, content)}--${boundary}--\n`;
}

/** A MIME archive of the user's own data and then ours, which so runs last and wins. */
export function archiveAfter(ownText: string, type: string, content: string): string {
  // A carriage return breaks a script's first line.
  const own = ownText.replaceAll('\r\n', '\n').replace(/^\s*\n/, '');
  if (/^\s*(mime-version|content-type):/i.test(own)) return extended(own.trimStart(), type, content);
  const boundary = contentHash(own);
  return [
    `MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="${boundary}"\n\n`,
    own.trim() === '' ? '' : part(boundary, typeOf(own), own),
    part(boundary, type, content),
    `--${boundary}--\n`,
  ].join('');
}
