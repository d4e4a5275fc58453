// Each view's figures, against the API's.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pick } from '../harness/browser';
import type { Request, Result } from '../src/api/types';
import { click, line, money, open, panel, rate, server, stats, table, whole } from './page';

const all = async (request: Request) =>
  (await server.ask({ tenant: 'shop', days: 30, ...request })).results;
const one = async (request: Request) => (await all(request))[0] as Result;
const series = async (request: Request) => (await all(request)).map((it) => whole(it.users));
const MAY = { days: undefined, from: '2026-05-02', through: '2026-05-31' };

test('the overview opens on the largest tenant, and a search finds another', async (t) => {
  const page = await open(t, server);
  assert.deepEqual(
    await line(panel(page, 'Active users each day'), 'Users by Day', 'Active users'),
    await series({ every: 'day' }),
  );
  assert.deepEqual(
    await table(panel(page, 'Top events'), 'Users by Event', ['Event', 'Users']),
    (await one({ op: 'events' })).events?.map((it) => [it.event, whole(it.users)]),
  );
  await page.getByRole('combobox', { name: 'Tenant' }).fill('IOS');
  await page.getByRole('option', { name: 'kiosk' }).click();
  const { users } = await one({ tenant: 'kiosk' });
  assert.deepEqual(await stats(panel(page, 'Active users')), { Users: whole(users) });
});

test('an audience of nested groups has its size, sets, trend, frequency and overlap', async (t) => {
  const page = await open(t, server, { view: 'audiences' });
  const term = (place: number) => page.getByRole('group', { name: /^Condition on/ }).nth(place);
  await click(page, 'Add condition');
  await term(0).getByLabel('Did or did not').selectOption('did not');
  await click(page, 'Add group');
  await term(1).getByLabel('Did or did not').selectOption('at least');
  await term(1).getByLabel('Times').fill('3');
  await term(1).getByLabel('When').selectOption('last');
  await term(1).getByLabel('Days').fill('60');
  await page.getByRole('button', { name: 'Add condition' }).first().click();
  await pick(term(2), 'Event', 'Cart');
  await click(term(2), 'Add property filter');
  await pick(term(2), 'Value of campaign', 'mail');
  await click(page, 'country');
  await click(page, 'Add another audience');
  const either = [
    { event: 'View', at_least: 3, days: 60 },
    { event: 'Cart', properties: { campaign: ['mail'] } },
  ];
  const where = { and: [{ not: 'Purchase' }, { or: either }] };

  const { users, groups } = await one({ where, by: 'country' });
  assert.deepEqual(await stats(panel(page, 'Audience')), {
    Users: whole(users),
    'Of all active users': rate(users, (await one({})).users),
  });
  assert.deepEqual(
    await table(panel(page, 'Audience'), 'Users by country', ['country', 'Users']),
    groups?.map((it) => [it.value, whole(it.users)]),
  );
  const [both, other] = [await one({ where, all: ['Cart'] }), await one({ all: ['Cart'] })];
  assert.deepEqual(
    await table(panel(page, 'Overlap'), 'In both by Other audience', [
      'In both',
      'Of this audience',
      'Its users',
    ]),
    [[whole(both.users), rate(both.users, users), whole(other.users)]],
  );
  const events = ['View', 'Search', 'Cart'];
  assert.deepEqual(
    await table(panel(page, 'Commonest sets of events'), 'Users by set of events', [
      ...events,
      'Users',
    ]),
    (await one({ op: 'sets', where })).sets?.map((set) => [
      ...events.map((it) => (set.events.includes(it) ? 'yes' : 'no')),
      whole(set.users),
    ]),
  );
  assert.deepEqual(
    await line(panel(page, 'Trend'), 'Users by Day', 'FR'),
    await series({ where, every: 'day', properties: { country: ['FR'] } }),
  );
  assert.deepEqual(
    (await table(panel(page, 'Frequency'), 'Users by Times', ['Users'])).flat(),
    (await one({ op: 'frequency', where, up_to: 8 })).frequency?.map((it) => whole(it.users)),
  );
});

test('trends count users or events, beside the period before', async (t) => {
  const page = await open(t, server, { view: 'trends' });
  await page.getByLabel('Compare with the period before').check();
  const [trend, request] = [
    panel(page, 'Trend'),
    { every: 'day', any: ['Cart'] } satisfies Request,
  ];
  assert.deepEqual(await line(trend, 'Users by Day', 'Cart'), await series(request));
  assert.deepEqual(
    await line(trend, 'Users by Day', 'Cart, before'),
    await series({ ...request, ...MAY }),
  );
  await click(page, 'Events');
  const total = async (dates = {}) =>
    (await one({ op: 'frequency', of: 'View', ...dates })).total ?? NaN;
  const [now, before] = [await total(), await total(MAY)];
  const [first] = await table(panel(page, 'Totals'), 'Events by Event', [
    'Events',
    'Events before',
    'Change',
  ]);
  assert.deepEqual(first, [
    whole(now),
    whole(before),
    `${now > before ? '+' : ''}${rate(now - before, before)}`,
  ]);
});

test('two clicks say which campaign converts best, and whether its buyers come back', async (t) => {
  const page = await open(t, server);
  await page.getByRole('link', { name: 'Which campaign converts best?' }).click();
  const steps = ['View', 'Cart', 'Purchase'];
  const funnel = await one({ op: 'funnel', steps, within: '1d', by: 'campaign', timing: true });
  const [viewed = NaN, carted = NaN, bought = NaN] = funnel.steps?.map((it) => it.users) ?? [];
  assert.deepEqual(await table(panel(page, 'Funnel'), 'Users by Step', ['Users', 'Dropped off']), [
    [whole(viewed), '–'],
    [whole(carted), whole(viewed - carted)],
    [whole(bought), whole(carted - bought)],
  ]);
  const seconds = funnel.steps?.[2]?.median_seconds ?? NaN;
  assert.equal(
    (await stats(panel(page, 'Funnel')))['Median time to convert'],
    `${Math.floor(seconds / 60)}m ${seconds % 60}s`,
  );
  const mail = funnel.groups?.find((it) => it.value === 'mail')?.steps;
  const [best] = await table(panel(page, 'Funnel'), 'Conversion by campaign', [
    'campaign',
    'Conversion',
  ]);
  assert.deepEqual(best, ['mail', rate(mail?.[2]?.users, mail?.[0]?.users)]);

  await page.getByRole('link', { name: 'Do they come back?' }).first().click();
  const where = { event: 'View', properties: { campaign: ['mail'] } };
  const cohorts = await all({ op: 'retention', days: 90, every: 'week', start: 'Purchase', where });
  assert.deepEqual(
    (await table(panel(page, 'Retention'), 'Cohorts', ['Users', 'Week 2'])).slice(0, -3),
    cohorts.slice(0, -3).map((it) => [whole(it.users), rate(it.returned?.[2], it.users)]),
  );
  // The last week is not over, so the last two cohorts have had no whole week to come back in.
  const sum = (of: (it: Result) => number | undefined) =>
    cohorts.slice(0, -2).reduce((sum, it) => sum + (of(it) ?? NaN), 0);
  assert.equal(
    (await stats(panel(page, 'Retention')))['Back in week 1'],
    rate(
      sum((it) => it.returned?.[1]),
      sum((it) => it.users),
    ),
  );
});

test('a click on a next step extends the path', async (t) => {
  const page = await open(t, server, { view: 'next' });
  await click(page, 'Cart', 'link');
  const { users, next } = await one({ op: 'next', prefix: ['View', 'Cart'] });
  assert.deepEqual(
    await table(panel(page, 'Next steps'), 'Users by Next event', ['Next event', 'Users', 'Share']),
    next?.map((it) => [it.event, whole(it.users), rate(it.users, users)]),
  );
});

test('what tied events leave uncertain is a range, with the remedy', async (t) => {
  const page = await open(t, server, { view: 'next', tenant: 'tied', path: ['A'] });
  assert.deepEqual(
    await table(panel(page, 'Next steps'), 'Users by Next event', ['Users', 'Share']),
    [['1–3', '33.3%–100.0%']],
  );
  assert.match(await panel(page, 'Next steps').innerText(), /Not exact.*--order-column/);
});

test('attribution and values follow their controls', async (t) => {
  const page = await open(t, server, { view: 'attribution' });
  await click(page, 'The first touch');
  await page.getByLabel('Time before the conversion').selectOption('30d');
  const credit = await one({
    op: 'attribution',
    conversion: 'Purchase',
    touch: 'View',
    within: '30d',
    model: 'first',
    by: 'campaign',
  });
  assert.deepEqual(
    (
      await table(panel(page, 'Attribution'), 'Conversions by campaign', [
        'campaign',
        'Conversions',
        'Value',
      ])
    ).sort(),
    credit.groups?.map((it) => [it.value ?? '(none)', whole(it.conversions), money(it.sum)]).sort(),
  );

  await click(page, 'Values', 'link');
  await click(page, 'Add property filter');
  await pick(page, 'Value of campaign', '(none)');
  await page.getByLabel('First day').fill(MAY.from);
  await page.getByLabel('Last day').fill(MAY.through);
  const request = { op: 'values', ...MAY, properties: { campaign: [null] } } satisfies Request;
  const { sum, count, avg, min, max } = await one(request);
  assert.deepEqual(await stats(panel(page, 'Values')), {
    Sum: money(sum),
    Values: whole(count),
    Mean: money(avg),
    Least: money(min),
    Greatest: money(max),
  });
  assert.deepEqual(
    await line(panel(page, 'Sum over time'), 'Sum by Day', 'Sum'),
    (await all({ ...request, every: 'day' })).map((it) => money(it.sum)),
  );
});
