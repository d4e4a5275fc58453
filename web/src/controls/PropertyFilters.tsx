import { useState } from 'react';
import { useAnswers } from '../api/queries';
import { valueText } from '../figures/text';
import type { Properties } from '../state/audience';
import { useScope } from '../state/scope';
import { Add, Chips, Remove, Select } from './fields';
import { matching, Picker } from './Picker';

type Values = Properties[string];

const MOST_LISTED = 1000;

function ValueList(props: { name: string; values: Values; onChange: (values: Values) => void }) {
  const { name, values, onChange } = props;
  const { index, tenant, span } = useScope();
  const [search, setSearch] = useState<string>();
  const request = { op: 'properties', tenant, ...span, name, limit: MOST_LISTED } as const;
  const { data, isFetching } = useAnswers(index, search === undefined ? [] : [request], null);
  const known = data?.responses[0]?.results[0]?.values?.map(({ value }) => value) ?? [];
  const others = known.filter((value) => !values.includes(value));
  const listed = matching(
    others.map((value) => ({ value, text: valueText(value) })),
    search,
  );
  // The list has only the commonest values.
  const typed = search && !known.includes(search) ? [search] : [];
  return (
    <>
      <Chips values={values} textOf={valueText} onChange={onChange} />
      <Picker
        label={`Value of ${name}`}
        placeholder={values.length > 0 ? 'or…' : 'Choose a value'}
        search={search}
        onSearch={setSearch}
        choices={[...listed, ...typed.map((value) => ({ value, text: value, detail: 'as typed' }))]}
        isLoading={isFetching}
        onPick={(value) => onChange([...values, value])}
      />
    </>
  );
}

export function PropertyFilters(props: {
  value: Properties | undefined;
  onChange: (value: Properties | undefined) => void;
}) {
  const entries = Object.entries(props.value ?? {});
  const unused = useScope().properties.filter((name) => !entries.some(([it]) => it === name));
  const [next] = unused;
  const change = (next: typeof entries) =>
    props.onChange(next.length > 0 ? Object.fromEntries(next) : undefined);
  return (
    <>
      {entries.map(([name, values], place) => (
        <div className="stack" key={place}>
          <div className="line">
            <Select
              label="Property"
              value={name}
              options={[name, ...unused].map((it) => [it, `${it} is`])}
              onChange={(it) => change(entries.with(place, [it, []]))}
            />
            <Remove
              what={`the filter on ${name}`}
              onClick={() => change(entries.toSpliced(place, 1))}
            />
          </div>
          <div className="row">
            <ValueList
              key={name}
              name={name}
              values={values}
              onChange={(it) => change(entries.with(place, [name, it]))}
            />
          </div>
        </div>
      ))}
      {next !== undefined && (
        <Add onClick={() => change([...entries, [next, []]])}>property filter</Add>
      )}
    </>
  );
}
