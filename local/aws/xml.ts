const escapeText = (text: string): string => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

/** A list's members are wrapped in `memberTag` elements. Without one, the list's own element repeats, as in S3. */
export function toXml(tag: string, value: unknown, memberTag?: string): string {
  if (value === undefined) return '';
  const wrap = (content: string): string => `<${tag}>${content}</${tag}>`;
  if (Array.isArray(value)) {
    const members = value.map((member) => toXml(memberTag ?? tag, member, memberTag)).join('');
    return memberTag ? wrap(members) : members;
  }
  if (typeof value !== 'object' || value === null) return wrap(escapeText(String(value)));
  return wrap(
    Object.entries(value)
      .map(([key, member]) => toXml(key, member, memberTag))
      .join(''),
  );
}
