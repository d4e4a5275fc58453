//! A count that moves as events are streamed, by the code behind `serve --live`.

use std::{ops::Range, path::Path, time::Instant};

use anyhow::Result;
use serde_json::json;
use sparse_index_core::{
    Day,
    query::{Figures, Request, Users},
};
use sparse_index_ingest::Settings;
use sparse_index_local::Folder;
use sparse_index_service::http::{Ingest, Scope};
use sparse_index_update::{
    index::Index,
    live::{LiveIndex, LiveOptions},
};

use super::TENANT;
use crate::output::{number, print, print_table};

/// Each with the new shoppers who purchase in it.
const STEPS: [(&str, Range<u32>); 4] = [
    ("as built", 0..0),
    ("a new shopper purchases", 0..1),
    ("100 more do", 1..101),
    ("all 101 events are sent again", 0..101),
];

/// The journal goes into `scratch`, so that an index that is kept stays as it was built.
pub(super) async fn print_moving_count(index: &Index, scratch: &Path, today: Day) -> Result<()> {
    let options =
        LiveOptions { rows: Settings::default(), today: Some(today), fold_after: u64::MAX };
    let live = LiveIndex::open(index, &Folder::new(scratch), options).await?;
    live.reader.view().await?;
    let request = json!({"tenant": TENANT, "days": 1, "any": ["Purchase"]});
    let request = Request::parse(request.to_string().as_bytes(), None)?;
    let mut rows = Vec::new();
    for (step, shoppers) in STEPS {
        let lines = shoppers.map(|shopper| {
            let user = format!("new{shopper}");
            let event =
                json!({"tenant": TENANT, "user_id": user, "event": "Purchase", "dt": today});
            format!("{event}\n")
        });
        let (lines, started) = (String::from_iter(lines), Instant::now());
        live.ingest(lines.into(), &Scope::Everything).await?;
        for result in live.reader.fetch(&[&request]).await?.answer(&request)?.results {
            if let Figures::Count(Users { users, .. }) = result.figures {
                rows.push([step.to_owned(), number(users), format!("{:.1?}", started.elapsed())]);
            }
        }
    }
    print("\nStreamed events count at once, and never twice.")?;
    Ok(print_table(["step", "purchased today", "stored and counted in"], 1, rows)?)
}
