/** Numbers from 0 up to 1, the same for each seed: the generator of Park and Miller. */
export function seeded(seed: number) {
  const next = () => (seed = (seed * 48_271) % 0x7fff_ffff) / 0x7fff_ffff;
  return { next, oneOf: <T>(items: readonly T[]) => items[Math.floor(next() * items.length)] as T };
}
