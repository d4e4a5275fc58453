import type { Figures } from '../api/types';

/** The least and the most that a figure can be. They are equal if it is exact. */
export type Range = readonly [least: number, most: number];

export const range = (least = 0, most = least): Range => [least, most];

/** The API leaves out what is empty, so a missing figure is zero. */
export const usersOf = (of?: Pick<Figures, 'users' | 'users_at_most'>) =>
  range(of?.users, of?.users_at_most);

export const sumOf = (of?: Figures) => range(of?.sum_at_least ?? of?.sum, of?.sum_at_most);

export const total = (ranges: Range[]) =>
  ranges.reduce((sum, it) => [sum[0] + it[0], sum[1] + it[1]], range());

/** What is left of a whole without a part of it. */
export const rest = (whole: Range, part: Range): Range => [
  Math.max(0, whole[0] - part[1]),
  whole[1] - part[0],
];

export function share(part: Range, whole: Range): Range | undefined {
  if (whole[1] === 0) return undefined;
  return [part[0] / whole[1], part[1] && Math.min(1, part[1] / whole[0])];
}

/** As a fraction of what it was before. */
export function growth(now: Range, before: Range): Range | undefined {
  if (before[0] <= 0) return undefined;
  const ratios = now.flatMap((it) => before.map((was) => it / was - 1));
  return [Math.min(...ratios), Math.max(...ratios)];
}
