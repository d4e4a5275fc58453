import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { seeded } from '../harness/random';
import { run, scratch } from '../harness/server';

export const HOSTILE = {
  tenant: `<img src=x onerror=alert(1)> &a=b#'"`,
  events: [
    `</script><script>alert(1)</script>`,
    `=1+1,"'$(echo no)`,
    '--help',
    '{"event":"x"}',
    '__proto__',
    `\u202e${'long'.repeat(40)}`,
  ],
  value: '@SUM(A1) <b>bold</b>',
};

const FUNNEL = ['View', 'Cart', 'Purchase'];
/** The chance to take each next step. The best campaign is not the largest. */
const CHANCES = { search: 0.5, mail: 0.8, video: 0.3, '': 0.4 };
const LAST_NOON = Date.parse('2026-06-30T12:00:00Z');

function* shoppers(tenant: string, users: number) {
  const { next, oneOf } = seeded(users);
  for (let user = 0; user < users; user++) {
    const country = oneOf(['DE', 'FR', 'US']);
    do {
      const campaign = oneOf(['search', 'search', 'search', 'mail', 'video', ''] as const);
      let time = LAST_NOON - Math.floor(next() * 120) * 86_400_000 + Math.floor(next() * 1e7);
      for (const event of next() < 0.3 ? FUNNEL.toSpliced(1, 0, 'Search') : FUNNEL) {
        const value = event === 'Purchase' ? Math.floor(next() * 9000) / 100 : undefined;
        yield { tenant, user_id: `u${user}`, event, time, campaign, country, value };
        time += 1000 + Math.floor(next() * 600_000);
        if (next() > CHANCES[campaign]) break;
      }
    } while (next() < 0.75);
  }
}

function* oddities() {
  const { tenant, events, value: campaign } = HOSTILE;
  for (const [user, user_id] of ['=cmd', 'a,"b"', '-7', 'c', 'd', 'e'].entries()) {
    for (const [step, event] of events.slice(0, user + 1).entries()) {
      yield { tenant, user_id, event, time: LAST_NOON + step * 1000, campaign, value: 1 };
    }
  }
  // One user's B certainly follows A, and two users did both at once.
  for (const [user_id, gap] of Object.entries({ a: 1000, b: 0, c: 0 })) {
    yield { tenant: 'tied', user_id, event: 'A', time: LAST_NOON };
    yield { tenant: 'tied', user_id, event: 'B', time: LAST_NOON + gap };
  }
}

/** Builds an index whose largest tenant is `shop`, and returns its folder. */
export async function build({ index = scratch(), users = 1200, setsOnly = false } = {}) {
  const rows = [...shoppers('shop', users), ...shoppers('kiosk', 40), ...oddities()];
  const lines = rows.map(({ time, ...row }) =>
    JSON.stringify({ ...row, timestamp: new Date(time) }),
  );
  const lake = join(scratch(), 'events.jsonl');
  writeFileSync(lake, lines.join('\n'));
  const keep = setsOnly
    ? '--sets-only'
    : '--property campaign --property country --value-column value';
  await run('build', lake, '--out', index, '--as-of', '2026-06-30', ...keep.split(' '));
  return index;
}
