//! Joins the tenants that span several parts, and writes `sets/`.

use sparse_index_core::{
    Tally, TenantRows,
    manifest::{DataFile, Totals},
};
use sparse_index_generation::SetsWriter;

use crate::{BuildError, Warning, similar};

/// With fewer users than this, any tenant may have about a set for each.
const MIN_USERS_TO_JUDGE: u64 = 50;
const MANY_EVENT_NAMES: usize = 1_000;

/// The data files of a generation.
pub(crate) struct Written {
    pub sets: Vec<DataFile>,
    pub users: Vec<DataFile>,
    pub totals: Totals,
    pub not_sparse: Option<Warning>,
}

pub(crate) struct TenantSink {
    /// A patch needs only the sums.
    writer: Option<SetsWriter>,
    totals: Totals,
    /// The last tenant, of which the next part may have more.
    pending: Option<(String, Pending)>,
    /// Those that were written, if the build stops at similar names.
    tenants: Option<Vec<String>>,
    dense_tenants: u64,
    /// The sets, name, users and event names of the dense tenant with the most sets.
    densest: Option<(usize, String, u64, usize)>,
}

enum Pending {
    Whole(TenantRows),
    Joined(Tally),
}

impl TenantSink {
    pub fn new(writer: Option<SetsWriter>, stops_at_similar_names: bool) -> TenantSink {
        let tenants = stops_at_similar_names.then(Vec::new);
        let totals = Totals::default();
        TenantSink { writer, totals, pending: None, tenants, dense_tenants: 0, densest: None }
    }

    pub fn push(&mut self, tenant: &str, rows: TenantRows) -> Result<(), BuildError> {
        let Some((_, earlier)) = self.pending.take_if(|(pending, _)| *pending == tenant) else {
            self.write_pending()?;
            self.pending = Some((tenant.to_owned(), Pending::Whole(rows)));
            return Ok(());
        };
        let mut tally = match earlier {
            Pending::Joined(tally) => tally,
            Pending::Whole(first) => {
                let mut tally = Tally::default();
                tally.add_tenant(&first);
                tally
            }
        };
        tally.add_tenant(&rows);
        tally.check_size().map_err(BuildError::of_tenant(tenant))?;
        self.pending = Some((tenant.to_owned(), Pending::Joined(tally)));
        Ok(())
    }

    pub fn finish(mut self, users: Vec<DataFile>) -> Result<Written, BuildError> {
        self.write_pending()?;
        self.tenants.as_deref().map_or(Ok(()), similar::check_tenants)?;
        let written = self.writer.map(SetsWriter::finish).transpose().map_err(BuildError::Write)?;
        let (files, totals) = (written.unwrap_or_default().0, self.totals);
        let not_sparse = self.densest.map(|(sets, worst, users, events)| Warning::NotSparse {
            tenants: self.dense_tenants,
            worst,
            users,
            sets,
            events,
        });
        Ok(Written { sets: files, users, totals, not_sparse })
    }

    fn write_pending(&mut self) -> Result<(), BuildError> {
        let Some((tenant, pending)) = self.pending.take() else { return Ok(()) };
        let rows = match pending {
            Pending::Whole(rows) => rows,
            Pending::Joined(tally) => tally.finish().map_err(BuildError::of_tenant(&tenant))?,
        };
        if let Some(tenants) = &mut self.tenants {
            similar::check_events(&tenant, rows.events())?;
            tenants.push(tenant.clone());
        }
        let (users, sets, events) = (rows.users(), rows.sets().len(), rows.events().len());
        if events >= MANY_EVENT_NAMES
            || (users >= MIN_USERS_TO_JUDGE && sets as u64 * 4 >= users * 3)
        {
            self.dense_tenants += 1;
            self.densest = self.densest.take().max(Some((sets, tenant.clone(), users, events)));
        }
        self.totals += Totals::of(&rows);
        self.writer.iter_mut().try_for_each(|it| it.push(&tenant, &rows)).map_err(BuildError::Write)
    }
}
