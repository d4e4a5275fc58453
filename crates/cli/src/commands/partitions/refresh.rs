//! Keeps a proxy's partition indexes current.

use std::{sync::Arc, time::Duration};

use sparse_index_proxy::{IndexFile, Indexes};
use tokio::task::block_in_place;

use super::{NO_CATALOG, update};
use crate::output::{note, warn};

/// Updates each now, and then after each `pause` that is not zero.
pub(crate) fn keep_current(indexes: &Arc<Indexes>, pause: Duration, max_age: Duration) {
    for (position, file) in indexes.files().iter().enumerate() {
        if !pause.is_zero() {
            let mut refresher = Refresher { slack: max_age / 2, warnings: Vec::new() };
            // The lake may have changed since the file was written.
            refresher.refresh(file);
            let indexes = indexes.clone();
            tokio::spawn(async move {
                loop {
                    tokio::time::sleep(pause).await;
                    refresher.refresh(&indexes.files()[position]);
                }
            });
        }
        if let Some(index) = file.current()
            && !index.definition().table.has_catalog()
        {
            warn(format_args!("{}: {NO_CATALOG}", file.path().display()));
        }
    }
}

struct Refresher {
    slack: Duration,
    /// Those of the last time, which are not shown again.
    warnings: Vec<String>,
}

impl Refresher {
    fn refresh(&mut self, file: &IndexFile) {
        let (outcome, path) = (update(file.path(), self.slack), file.path().display());
        // Loading it now spares the next query the wait.
        _ = block_in_place(|| file.current());
        file.set_behind(outcome.is_err());
        let warnings = match outcome {
            Ok(report) => {
                let (read, dropped) = (report.read, report.dropped);
                if read + dropped > 0 {
                    note(format_args!("updated {path}: {read} partitions read, {dropped} dropped"));
                }
                report.warnings()
            }
            Err(error) => vec![format!("{error:#}. Queries pass through until {path} is updated")],
        };
        warnings.iter().filter(|it| !self.warnings.contains(it)).for_each(warn);
        self.warnings = warnings;
    }
}
