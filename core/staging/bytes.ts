export const viewOf = ({ buffer, byteOffset, length }: Uint8Array): DataView =>
  new DataView(buffer, byteOffset, length);

/** Returns where the copy ends in `out`. A native copy costs more to call than a short value takes. */
export function copyBytes(from: DataView, start: number, end: number, out: DataView, at: number): number {
  for (; start + 4 <= end; start += 4, at += 4) out.setInt32(at, from.getInt32(start, true), true);
  while (start < end) out.setUint8(at++, from.getUint8(start++));
  return at;
}

/** A word of four equal bytes. */
export const spread = (byte: number): number => Math.imul(byte, 0x01010101);

/** Marks the first byte of a little-endian word that is below `bound`, at most 128, and maybe later ones. */
export const marksBelow = (word: number, bound: number): number => (word - spread(bound)) & ~word & 0x80808080;

/** How many bytes of a word come before the first that is marked. */
export const unmarkedBytes = (marks: number): number => (marks === 0 ? 4 : (31 - Math.clz32(marks & -marks)) >> 3);
