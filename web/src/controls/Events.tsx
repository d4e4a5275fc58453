import { useState } from 'react';
import { useScope } from '../state/scope';
import { Chips } from './fields';
import { matching, Picker } from './Picker';

export function EventPicker(props: {
  label: string;
  value?: string;
  placeholder?: string;
  without?: string[];
  onChange: (event: string) => void;
}) {
  const [search, setSearch] = useState<string>();
  const choices = useScope()
    .events.filter((event) => !props.without?.includes(event))
    .map((event) => ({ value: event, text: event }));
  return (
    <Picker
      label={props.label}
      text={props.value}
      placeholder={props.placeholder}
      search={search}
      onSearch={setSearch}
      choices={matching(choices, search)}
      onPick={props.onChange}
    />
  );
}

/** Any number of events, where none stands for all. */
export function EventList(props: {
  label: string;
  value: string[];
  onChange: (events: string[]) => void;
}) {
  const { label, value, onChange } = props;
  return (
    <div className="row">
      <Chips values={value} textOf={String} onChange={onChange} />
      <EventPicker
        label={label}
        placeholder={value.length > 0 ? 'Add an event' : 'Any event'}
        without={value}
        onChange={(event) => onChange([...value, event])}
      />
    </div>
  );
}
