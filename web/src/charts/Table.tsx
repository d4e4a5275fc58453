import { type ReactNode, useState } from 'react';
import { growth, type Range } from '../figures/range';
import { type Measure, type Row, textOf } from '../figures/rows';
import { change } from '../figures/text';
import { Empty } from '../shell/Panel';

/** A table that is wider than the page scrolls by itself, also by keyboard. */
export function Scrolling({ label, children }: { label: string; children: ReactNode }) {
  return (
    <div className="scrolling" role="group" aria-label={label} tabIndex={0}>
      <table aria-label={label}>{children}</table>
    </div>
  );
}

/** The part that is uncertain is paler. */
export function Bar({ figure, of }: { figure: Range | undefined; of: number }) {
  const length = (it = 0) => ({ inlineSize: `${Math.max(0, it / (of || 1)) * 100}%` });
  return (
    <span className="bar" aria-hidden>
      <span style={length(figure?.[1])} />
      <span style={length(figure?.[0])} />
    </span>
  );
}

interface Props<T> {
  /** What the rows are. */
  heading: string;
  rows: Row<T>[];
  measures: Measure<T>[];
  /** The one of the measures that has bars, and is compared with the period before. */
  main: Measure<T>;
  /** Whether the rows begin in order of that, and not as they are given. */
  ranked?: boolean;
  /** What fills a bar, if not the largest row. */
  full?: number;
  label?: (row: Row<T>) => ReactNode;
  action?: (row: Row<T>) => ReactNode;
}

export function Table<T>(props: Props<T>) {
  const { heading, rows, measures, main, ranked, full, label, action } = props;
  const [chosen, setChosen] = useState<string>();
  if (rows.length === 0) return <Empty />;
  const order = measures.find(({ name }) => name === chosen) ?? (ranked ? main : undefined);
  const size = (row: Row<T>) => order?.of(row.now)?.[0] ?? -Number.MAX_VALUE;
  const most = full ?? Math.max(...rows.map(({ now }) => main.of(now)?.[1] ?? 0));
  const compares = rows.some(({ before }) => before);
  function grown({ now, before }: Row<T>) {
    const [is, was] = [main.of(now), before && main.of(before)];
    return is && was && growth(is, was);
  }
  return (
    <Scrolling label={`${main.name} by ${heading}`}>
      <thead>
        <tr>
          <th scope="col">{heading}</th>
          <td className="bars" />
          {measures.map(({ name }) => (
            <th key={name} scope="col" aria-sort={name === order?.name ? 'descending' : undefined}>
              <button
                title="Sort by this"
                onClick={() => setChosen(name === chosen ? undefined : name)}
              >
                {name}
              </button>
            </th>
          ))}
          {compares && <th scope="col">{main.name} before</th>}
          {compares && <th scope="col">Change</th>}
          {action && <td />}
        </tr>
      </thead>
      <tbody>
        {rows
          .toSorted((a, b) => size(b) - size(a))
          .map((row, place) => (
            <tr key={place}>
              <th scope="row">{label?.(row) ?? <bdi>{row.label}</bdi>}</th>
              <td className="bars">
                <Bar figure={main.of(row.now)} of={most} />
              </td>
              {measures.map((measure) => (
                <td key={measure.name} className={measure === main ? 'main' : undefined}>
                  {textOf(measure, row.now)}
                </td>
              ))}
              {compares && <td>{textOf(main, row.before)}</td>}
              {compares && <td>{change(grown(row))}</td>}
              {action && <td>{action(row)}</td>}
            </tr>
          ))}
      </tbody>
    </Scrolling>
  );
}
