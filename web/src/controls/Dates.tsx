import { daysBetween, type Span } from '../figures/days';
import { useScope } from '../state/scope';
import { Check, Input, Segments } from './fields';

const PRESETS = [1, 7, 30, 90];

export function SpanInputs({ value, onChange }: { value: Span; onChange: (span: Span) => void }) {
  const { horizon } = useScope();
  const limits = { type: 'date', min: horizon.from, max: horizon.through };
  // A day that passes the other end takes that end with it.
  return (
    <div className="line dates">
      <Input
        {...limits}
        label="First day"
        value={value.from}
        onValid={(from) => onChange({ from, through: from > value.through ? from : value.through })}
      />
      <Input
        {...limits}
        label="Last day"
        value={value.through}
        onValid={(through) =>
          onChange({ from: through < value.from ? through : value.from, through })
        }
      />
    </div>
  );
}

export function Dates() {
  const { question, horizon, days, span, before, set } = useScope();
  const longest = daysBetween(horizon);
  const lengths = [...PRESETS.filter((it) => it < longest), longest];
  return (
    <div className="toolbar">
      <Segments
        label="Recent days"
        value={days?.toString()}
        options={lengths.map((it) => [String(it), it === 1 ? '1 day' : `${it} days`])}
        onChange={(it) => set({ days: Number(it), from: undefined, through: undefined })}
      />
      <SpanInputs value={span} onChange={(it) => set({ ...it, days: undefined })} />
      <Check
        label="Compare with the period before"
        value={question.compare}
        onChange={(compare) => set({ compare })}
      />
      {question.compare && !before && (
        <p className="hint" role="status">
          The index begins on {horizon.from}. Choose fewer days, or build with a longer{' '}
          <code>--horizon</code>.
        </p>
      )}
    </div>
  );
}
