// What several views show in the same way.

import { Table } from '../charts/Table';
import { range, usersOf } from '../figures/range';
import { groupsOf, type Measure } from '../figures/rows';
import { audienceText, propertiesText } from '../figures/text';
import type { Answer } from '../shell/Panel';
import { EVERYONE } from '../state/audience';
import type { Question } from '../state/question';

export const USERS: Measure = { name: 'Users', of: usersOf };
export const EVENTS: Measure = { name: 'Events', of: (it) => range(it.total, it.total_at_most) };

/** An empty list would match nothing, where the page means any event. */
export const orAny = (events: string[]) => (events.length > 0 ? events : undefined);

/** The filters in words, to follow a panel's own sentence. */
export function filtersText({ who = EVERYONE, properties }: Question): string {
  const [users, events] = [audienceText(who), propertiesText(properties)];
  return `${users && ` Only users who ${users}.`}${events && ` Only where ${events}.`}`;
}

/** A row for each group, if the answer has any. The first measure is the main one. */
export function Breakdown(props: { answer: Answer; measures: [Measure, ...Measure[]] }) {
  const { answer, measures } = props;
  const { by } = answer.request;
  return (
    by && (
      <Table heading={by} rows={groupsOf(answer)} measures={measures} main={measures[0]} ranked />
    )
  );
}
