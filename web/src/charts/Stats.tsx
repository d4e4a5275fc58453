import { growth } from '../figures/range';
import { type Measure, type Row, textOf } from '../figures/rows';
import { change } from '../figures/text';

/** The headline figures. */
export function Stats<T>({ row, measures }: { row: Row<T>; measures: Measure<T>[] }) {
  return (
    <dl className="stats">
      {measures.map((measure) => {
        const [now, before] = [measure.of(row.now), row.before && measure.of(row.before)];
        const grown = now && before && growth(now, before);
        return (
          <div key={measure.name}>
            <dt>{measure.name}</dt>
            <dd className="figure">{textOf(measure, row.now)}</dd>
            {before && (
              <dd className="hint">
                {grown ? `${change(grown)} from` : 'Before:'} {textOf(measure, row.before)}
              </dd>
            )}
          </div>
        );
      })}
    </dl>
  );
}
