import type { Every, Figures, Result } from '../api/types';
import { endsPeriod } from './days';
import { range, type Range, share, total, usersOf } from './range';

export interface Cohorts {
  /** Oldest first. One is undefined if the limit on groups cut it off. */
  each: (Figures | undefined)[];
  /** How many of their periods are over. */
  whole: number;
}

export const returnedOf = (cohort: Figures | undefined, later: number): Range =>
  range(cohort?.returned?.[later], cohort?.returned_at_most?.[later]);

/** The last period is not over if it is cut short, or may still get events. */
export function wholePeriods(results: Result[], every: Every, lastDay: string): number {
  const end = results.at(-1)?.through ?? lastDay;
  return results.length - (end < lastDay && endsPeriod(end, every) ? 0 : 1);
}

/** The share who came back so many periods later, of the cohorts for which that period is over. */
export function cameBack({ each, whole }: Cohorts, later: number) {
  const counted = each.slice(0, Math.max(0, whole - later));
  if (counted.includes(undefined)) return undefined;
  return share(total(counted.map((it) => returnedOf(it, later))), total(counted.map(usersOf)));
}
