import { type ComponentProps, type ReactNode, useState } from 'react';
import { go } from '../state/location';

export function Field(props: { label: string; hint?: ReactNode; children?: ReactNode }) {
  return (
    <fieldset>
      <legend>{props.label}</legend>
      {props.children}
      {props.hint && <p className="hint">{props.hint}</p>}
    </fieldset>
  );
}

interface ChoiceProps<T extends string> {
  label: string;
  value: T | undefined;
  options: (readonly [value: T, text: string])[];
  onChange: (value: T) => void;
}

export function Select<T extends string>({ label, value, options, onChange }: ChoiceProps<T>) {
  return (
    <select aria-label={label} value={value} onChange={(it) => onChange(it.target.value as T)}>
      {options.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
      {/* A link may name what the list lacks. */}
      {!options.some(([it]) => it === value) && <option>{value}</option>}
    </select>
  );
}

/** A few choices, all in sight. */
export function Segments<T extends string>({ label, value, options, onChange }: ChoiceProps<T>) {
  return (
    <div className="segments" role="group" aria-label={label}>
      {options.map(([it, text]) => (
        <button key={it} aria-pressed={it === value} onClick={() => onChange(it)}>
          {text}
        </button>
      ))}
    </div>
  );
}

export function Check(props: { label: string; value?: boolean; onChange: (on: boolean) => void }) {
  return (
    <label className="check">
      <input
        type="checkbox"
        checked={props.value ?? false}
        onChange={({ target }) => props.onChange(target.checked)}
      />
      {props.label}
    </label>
  );
}

type InputProps = ComponentProps<'input'> & { label: string; onValid: (text: string) => void };

/** Holds on to a half-typed number or date, and reports only valid ones. */
export function Input({ label, value, onValid, ...rest }: InputProps) {
  const [draft, setDraft] = useState<string>();
  return (
    <input
      {...rest}
      required
      aria-label={label}
      value={draft ?? value}
      onBlur={() => setDraft(undefined)}
      onChange={({ target }) => {
        setDraft(target.validity.valid ? undefined : target.value);
        if (target.validity.valid) onValid(target.value);
      }}
    />
  );
}

export function Remove({ what, onClick }: { what: string; onClick: () => void }) {
  return (
    <button className="icon" aria-label={`Remove ${what}`} title="Remove" onClick={onClick}>
      ×
    </button>
  );
}

export function Add({ children, onClick }: { children: string; onClick: () => void }) {
  return (
    <button className="add" aria-label={`Add ${children}`} onClick={onClick}>
      + {children}
    </button>
  );
}

/** Leads to another question without loading the page again. */
export function Link(props: ComponentProps<'a'> & { href: string }) {
  return (
    <a
      {...props}
      onClick={(click) => {
        if (click.metaKey || click.ctrlKey || click.shiftKey) return;
        click.preventDefault();
        go(props.href);
        scrollTo(0, 0);
      }}
    />
  );
}

export function Chips<T>(props: {
  values: T[];
  textOf: (value: T) => string;
  onChange: (values: T[]) => void;
}) {
  const { values, textOf, onChange } = props;
  return values.map((value, place) => (
    <span className="chip" key={place}>
      <bdi>{textOf(value)}</bdi>
      <Remove what={textOf(value)} onClick={() => onChange(values.toSpliced(place, 1))} />
    </span>
  ));
}
