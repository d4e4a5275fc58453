import { Table } from '../charts/Table';
import { AudienceEditor } from '../controls/AudienceEditor';
import { Add, Field, Select } from '../controls/fields';
import { type Range, share, usersOf } from '../figures/range';
import type { Measure } from '../figures/rows';
import { audienceText, capital, percent } from '../figures/text';
import { type Answer, Panel } from '../shell/Panel';
import { allOf, type Audience, EVERYONE, whereOf } from '../state/audience';
import { readQuestion } from '../state/question';
import { useScope } from '../state/scope';
import { useSavedViews } from '../state/stored';

/** Chooses the audiences to compare with. */
export function Others() {
  const { question, events, set } = useScope();
  const { others = [] } = question;
  const [views = []] = useSavedViews();
  const saved = views.flatMap(({ name, search }) => {
    const { who } = readQuestion(search);
    return who ? [{ name, who }] : [];
  });
  const change = (it: Audience[]) => set({ others: it[0] && it });
  const event = events[(others.length + 1) % events.length] ?? '';
  return (
    <Field label="Overlap with">
      {others.map((other, place) => (
        <AudienceEditor
          key={place}
          value={other}
          onChange={(it) => change(others.with(place, it))}
          onRemove={() => change(others.toSpliced(place, 1))}
        />
      ))}
      <Add onClick={() => change([...others, allOf({ event })])}>another audience</Add>
      {saved.length > 0 && (
        <Select
          label="Add a saved audience"
          value=""
          options={[
            ['', 'Add a saved audience…'],
            ...saved.map(({ name }) => [name, name] as const),
          ]}
          onChange={(name) =>
            change([...others, saved.find((it) => it.name === name)?.who ?? EVERYONE])
          }
        />
      )}
    </Field>
  );
}

type Sizes = Record<'mine' | 'other' | 'both', Range>;

const BOTH: Measure<Sizes> = { name: 'In both', of: (it) => it.both };
const MEASURES: Measure<Sizes>[] = [
  BOTH,
  { name: 'Of this audience', of: (it) => share(it.both, it.mine), format: percent },
  { name: 'Of the other', of: (it) => share(it.both, it.other), format: percent },
  { name: 'Its users', of: (it) => it.other },
];

export function Overlap() {
  const { who = EVERYONE, others = [] } = useScope().question;
  if (others.length === 0) return null;
  const count = (label: string, audience: Audience) =>
    ({ label, request: { op: 'count', where: whereOf(audience) } }) as const;
  const asks = others.flatMap((other) => {
    const name = capital(audienceText(other) || 'everyone');
    return [count(name, other), count(`${name}, and in this audience`, allOf(who, other))];
  });
  return (
    <Panel title="Overlap" asks={[count('This audience', who), ...asks]}>
      {([mine, ...pairs]) => {
        const rows = pairs.flatMap((other, place) => {
          if (place % 2) return [];
          const sizes = (when: (it?: Answer) => Answer | undefined) => ({
            mine: usersOf(when(mine)?.result),
            other: usersOf(when(other)?.result),
            both: usersOf(when(pairs[place + 1])?.result),
          });
          return {
            label: other.label,
            now: sizes((it) => it),
            before: mine.before && sizes((it) => it?.before),
          };
        });
        return (
          <Table
            heading="Other audience"
            rows={rows}
            measures={MEASURES}
            main={BOTH}
            full={usersOf(mine.result)[1]}
          />
        );
      }}
    </Panel>
  );
}
