import type { Figures, Group, Result } from '../api/types';
import type { Answer } from '../shell/Panel';
import type { Range } from './range';
import { count, type Format, valueText } from './text';

/** Something with figures, and the same thing in the period before. */
export interface Row<T> {
  label: string;
  now: T;
  before?: T;
}

/** One figure of a thing. */
export interface Measure<T = Figures> {
  name: string;
  of: (thing: T) => Range | undefined;
  /** A count, by default. */
  format?: Format;
}

export const textOf = <T>({ of, format = count }: Measure<T>, thing: T | undefined) =>
  format(thing && of(thing));

export const wholeOf = ({ label, result, before }: Answer): Row<Result> => ({
  label,
  now: result,
  before: before?.result,
});

/** A row for each entry of a result's list. */
export function rowsOf<T>(
  { result, before }: Answer,
  list: (result: Result) => T[] | undefined,
  nameOf: (entry: T) => string | null,
): Row<T>[] {
  const earlier = new Map((before && list(before.result))?.map((it) => [nameOf(it), it]));
  return (list(result) ?? []).map((now) => ({
    label: valueText(nameOf(now)),
    now,
    before: earlier.get(nameOf(now)),
  }));
}

export const groupsOf = (answer: Answer): Row<Group>[] =>
  rowsOf(
    answer,
    (result) => result.groups,
    (group) => group.value,
  );

/** Undefined if the limit may have cut the group off. One that is empty has no figures. */
export function groupIn(result: Result, value: string | null): Figures | undefined {
  const { groups = [], total_groups = 0 } = result;
  return groups.find((it) => it.value === value) ?? (total_groups > groups.length ? undefined : {});
}

/** The values that have the most of a measure over all the results, largest first. */
export function largestGroups(results: Result[], { of }: Measure): (string | null)[] {
  const sums = new Map<string | null, number>();
  for (const group of results.flatMap((result) => result.groups ?? [])) {
    sums.set(group.value, (sums.get(group.value) ?? 0) + Math.abs(of(group)?.[0] ?? 0));
  }
  return [...sums].sort((a, b) => b[1] - a[1]).map(([value]) => value);
}
