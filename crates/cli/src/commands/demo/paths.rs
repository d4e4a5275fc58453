//! Two more scenarios, in which order, repeats and values matter.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::Path,
};

use anyhow::{Context, Result};
use fastrand::Rng;
use sparse_index_build::{LayerOptions, Options};
use sparse_index_core::Day;
use sparse_index_ingest::{Excluded, Settings, find_local};
use sparse_index_update::index::{Checks, Index};

use crate::{
    commands::build::progress,
    output::{number, print, sparsity},
};

const DAYS: u16 = 30;

/// Each journey walks from state to state at random, and ends at one that has no way on.
pub(super) struct Scenario {
    title: &'static str,
    /// The tenant's, the user's and the value's.
    columns: [&'static str; 3],
    /// Each with its number of journeys.
    tenants: &'static [(&'static str, u32)],
    /// From a state, which is empty at the start, to the next ones with their weights.
    ways: &'static [(&'static str, &'static [(&'static str, u32)])],
    /// The event that has a value, and the most that is, in hundredths.
    valued: (&'static str, u32),
    /// Each with its fields of a request.
    questions: &'static [(&'static str, &'static str)],
    /// A command's words before and after the index.
    pub try_next: (&'static str, &'static str),
}

pub(super) const AGENTS: Scenario = Scenario {
    title: "agent runs",
    columns: ["agent_type", "run_id", "cost"],
    tenants: &[("support", 20_000), ("research", 8_000)],
    ways: &[
        ("", &[("plan", 1)]),
        ("plan", &[("search", 6), ("clarify", 3), ("success", 1)]),
        ("search", &[("search", 4), ("read", 4), ("give_up", 1)]),
        ("read", &[("success", 5), ("search", 2), ("clarify", 2)]),
        ("clarify", &[("clarify", 3), ("search", 3), ("success", 3), ("give_up", 1)]),
    ],
    valued: ("search", 9),
    questions: &[
        (
            "How many support runs called search more than 3 times and never reached success?",
            r#""days": 30, "where": {"event": "search", "at_least": 4}, "none": ["success"]"#,
        ),
        (
            "How many had exactly two clarify steps before a success?",
            r#""days": 30, "op": "match", "pattern": "^[^clarify success]* (clarify [^clarify success]*){2} success""#,
        ),
    ],
    try_next: ("funnel", "--tenant support search read success"),
};

pub(super) const SEARCHES: Scenario = Scenario {
    title: "search sessions",
    columns: ["shop", "session_id", "order_value"],
    tenants: &[("outdoors", 30_000)],
    ways: &[
        ("", &[("tent", 5), ("boots", 3), ("stove", 2)]),
        (
            "tent",
            &[("sleeping bag", 4), ("tent pegs", 2), ("stove", 1), ("order", 1), ("leave", 3)],
        ),
        ("boots", &[("socks", 4), ("tent", 1), ("order", 2), ("leave", 3)]),
        ("stove", &[("gas", 5), ("tent", 1), ("leave", 3)]),
        ("sleeping bag", &[("mat", 4), ("stove", 2), ("order", 2), ("leave", 2)]),
        ("tent pegs", &[("sleeping bag", 1), ("order", 2), ("leave", 2)]),
        ("mat", &[("stove", 1), ("order", 3), ("leave", 2)]),
        ("socks", &[("order", 1), ("leave", 1)]),
        ("gas", &[("order", 3), ("leave", 2)]),
    ],
    valued: ("order", 40_000),
    questions: &[
        (
            "How many people who searched tent later searched stove, and then ordered?",
            r#""days": 30, "op": "funnel", "steps": ["tent", "stove", "order"]"#,
        ),
        (
            "After tent and sleeping bag, what comes next?",
            r#""days": 30, "op": "next", "prefix": ["tent", "sleeping bag"]"#,
        ),
        (
            "What did those order whose session began with boots?",
            r#""days": 30, "op": "values", "prefix": ["boots"]"#,
        ),
    ],
    try_next: ("next", "--tenant outdoors --from-start tent"),
};

impl Scenario {
    pub async fn run(&self, index: &Index, scratch: &Path, today: Day) -> Result<()> {
        let csv = scratch.join("events.csv");
        let written = File::create(&csv).and_then(|it| self.write_csv(BufWriter::new(it), today));
        written.context("could not write the sample events")?;
        let [tenant_column, user_column, value_column] = self.columns.map(|it| vec![it.to_owned()]);
        let options = Options {
            rows: Settings { tenant_column, user_column, value_column, ..Settings::default() },
            layers: LayerOptions { count_up_to: 4, path_windows: vec![DAYS], ..Default::default() },
            ..Options::default()
        };
        let inputs = find_local(&[csv], None, &Excluded::default())?;
        let built = index.build(&inputs, &options, Checks::default(), &progress()?).await?;
        for window in built.paths {
            let (users, paths) = (number(window.users), number(window.paths));
            let share = sparsity(window.paths, window.users);
            print(format_args!(
                "\n{users} {} share {paths} paths, or {share} per 100.",
                self.title
            ))?;
        }
        if index.folder().is_some() {
            super::draw_answers(&index.reader_without_stream(), self.tenants[0].0, self.questions)
                .await?;
        }
        Ok(())
    }

    /// Writes the same events each time, ending on `today`.
    fn write_csv(&self, mut out: impl Write, today: Day) -> io::Result<()> {
        let mut random = Rng::with_seed(1);
        writeln!(out, "{},event_name,event_time", self.columns.join(","))?;
        for &(tenant, journeys) in self.tenants {
            for user in 0..journeys {
                let (day, mut state) = (Day(today.0 - random.i32(0..DAYS.into())), "");
                for second in 0..60 {
                    let Some(event) = self.after(state, &mut random) else { break };
                    let cents = (event == self.valued.0).then(|| random.u32(1..=self.valued.1));
                    let value = cents.map_or(String::new(), |it| format!("{it}e-2"));
                    writeln!(out, "{tenant},{user},{value},{event},{day}T00:00:{second:02}Z")?;
                    state = event;
                }
            }
        }
        out.flush()
    }

    fn after(&self, state: &str, random: &mut Rng) -> Option<&'static str> {
        let (_, ways) = self.ways.iter().find(|(from, _)| *from == state)?;
        let tickets = ways.iter().flat_map(|&(to, weight)| (0..weight).map(move |_| to));
        random.choice(Vec::from_iter(tickets))
    }
}
