import type { Figures, Result } from '../api/types';
import { CohortTable } from '../charts/CohortTable';
import { Lines, MOST_LINES } from '../charts/Lines';
import { Stats } from '../charts/Stats';
import { Table } from '../charts/Table';
import { AudienceEditor } from '../controls/AudienceEditor';
import { Periods, Properties, Who } from '../controls/common';
import { EventList } from '../controls/Events';
import { Check, Field } from '../controls/fields';
import { cameBack, type Cohorts, wholePeriods } from '../figures/cohorts';
import { total, usersOf } from '../figures/range';
import { groupIn, largestGroups, type Measure, type Row } from '../figures/rows';
import { capital, eventsText, percent, propertiesText, valueText } from '../figures/text';
import { Layout } from '../shell/Layout';
import { type Answer, type Answers, Empty, Panel } from '../shell/Panel';
import { allOf, EVERYONE, whereOf } from '../state/audience';
import { useScope } from '../state/scope';
import { filtersText, orAny, USERS } from './parts';

/** The periods that get a figure of their own, besides the first. */
const HEADLINES = { day: [7, 14], week: [2, 4], month: [2, 3] };

const STARTS: Measure<Cohorts> = {
  name: 'Starts',
  of: ({ each }) => (each.includes(undefined) ? undefined : total(each.map(usersOf))),
};

/** A second answer is a wider set of users, to compare with. */
function Results(props: { answers: Answers; lastDay: string; back: string }) {
  const {
    answers: [answer, wider],
    lastDay,
    back,
  } = props;
  const { every = 'week', by } = answer.request;
  const { results } = answer.response;
  if (results.every((it) => usersOf(it)[1] === 0)) return <Empty />;

  function rowOf(
    { label, response, before }: Answer,
    cohortOf: (result: Result) => Figures | undefined = (it) => it,
  ): Row<Cohorts> {
    const of = (periods: Result[]) => ({
      each: periods.map(cohortOf),
      whole: wholePeriods(periods, every, lastDay),
    });
    return { label, now: of(response.results), before: before && of(before.response.results) };
  }
  const rate = (later: number): Measure<Cohorts> => ({
    name: `Back in ${every} ${later}`,
    of: (it) => cameBack(it, later),
    format: percent,
  });

  const all = rowOf(answer);
  const groups = largestGroups(results, USERS).map((value) =>
    rowOf({ ...answer, label: valueText(value) }, (it) => groupIn(it, value)),
  );
  const rows = by ? groups : [all, ...(wider ? [rowOf(wider)] : [])];
  const first = rate(1);
  const rates = [first, ...HEADLINES[every].map(rate)];
  const laters = [...Array(all.now.whole).keys()].slice(1);
  const curve = (of: Cohorts) => laters.map((it) => cameBack(of, it));
  const period = capital(every);
  return (
    <>
      <Stats row={all} measures={rates} />
      <p className="hint">
        Coming back means {back}; “Come back with” changes that. A user is one start in each {every}{' '}
        that they started in.
      </p>
      {laters.length > 0 ? (
        <Lines
          xLabel={`${period}s later`}
          yLabel="Came back"
          places={laters.map((it) => () => ({ tick: String(it), name: `${period} ${it}` }))}
          lines={rows.slice(0, MOST_LINES).map(({ label, now, before }) => ({
            label,
            points: curve(now),
            before: before && curve(before),
          }))}
          format={percent}
        />
      ) : (
        <p className="notice">
          No later {every} is over yet. Choose more days, or a shorter period.
        </p>
      )}
      {(by || wider) && (
        <Table heading={by ?? 'Users'} rows={rows} measures={[...rates, STARTS]} main={first} />
      )}
      <h3>
        {by ? 'All groups together' : answer.label}, by the {every} of their start
      </h3>
      <CohortTable results={results} period={period} whole={all.now.whole} />
    </>
  );
}

export function Retention() {
  const { question, horizon, set } = useScope();
  const { start = [], return: back = [], every = 'week', first_time, by, cohort } = question;
  const who = allOf(question.who ?? EVERYONE, cohort ?? EVERYONE);
  const request = {
    op: 'retention',
    every,
    start: orAny(start),
    return: orAny(back),
    first_time,
    by: by || undefined,
  } as const;
  const all = { label: `All who did ${eventsText(start)}`, request };
  const where = cohort?.terms
    .map((it) => 'event' in it && propertiesText(it.properties))
    .find(Boolean);
  const some = {
    label: where ? `Where ${where}` : 'With the conditions',
    request: { ...request, where: whereOf(who) },
  };
  const began = `${eventsText(start)}${first_time ? ' for the first time' : ''}`;
  const about = [
    `Of the users who did ${began} in one ${every}, the share who did ${eventsText(back)} in a later one.`,
    filtersText({ ...question, who }),
    who.terms.length > 0 ? ` For a condition, the chosen dates are the ${every} of the start.` : '',
  ];
  return (
    <Layout
      controls={
        <>
          <Field label="Start with">
            <EventList label="Start with" value={start} onChange={(it) => set({ start: it })} />
            <Check
              label="For the first time"
              value={first_time}
              onChange={(it) => set({ first_time: it })}
            />
          </Field>
          <Field label="Come back with">
            <EventList label="Come back with" value={back} onChange={(it) => set({ return: it })} />
          </Field>
          <Periods value={every} />
          <Properties of="starts" by={by} />
          {cohort && (
            <Field
              label="From the funnel"
              hint={`Users who did these steps in one ${every}, in any order and with no time limit. So there may be more than the funnel converted.`}
            >
              <AudienceEditor
                value={cohort}
                onChange={(it) => set({ cohort: it })}
                onRemove={() => set({ cohort: undefined })}
              />
            </Field>
          )}
          <Who />
        </>
      }
    >
      <Panel
        title="Retention"
        about={about.join('')}
        asks={cohort ? [some, ...(by ? [] : [all])] : [all]}
      >
        {(answers) => (
          <Results answers={answers} lastDay={horizon.through} back={eventsText(back)} />
        )}
      </Panel>
    </Layout>
  );
}
