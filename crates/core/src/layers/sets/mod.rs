//! Which events each user did. Every index has this layer, and it answers in microseconds.

mod pages;

use std::sync::{Arc, LazyLock};

pub use pages::{first_keys, further_keys, pack, unpack};

use super::{
    InTable, Layer, LayerFile, Loaded, Module, Packed, PackedTenant, Part, Patched, Plan, Planned,
    Span,
};
use crate::{
    Audience, Day, EventId, Moves, Tally, TenantIndex, TenantRows,
    manifest::{DataFile, Manifest, Summary, Totals},
    page::{Page, PageError, PageKey, TenantSummary},
    patch::Piece,
    query::{
        Asked, EventUsers, Figures, QueryError, Question, Request, SetUsers, Users, Window,
        WindowResult,
    },
};

/// The key family of the list of all tenants.
pub const LIST_FAMILY: &str = "TenantList";

pub(crate) static NO_USERS: LazyLock<TenantIndex> =
    LazyLock::new(|| TenantIndex::new(TenantRows::default()));

pub(super) struct Sets;

impl Module for Sets {
    fn files<'m>(&self, manifest: &'m Manifest) -> &'m [DataFile] {
        &manifest.sets
    }

    fn span<'s>(&self, summary: &'s Summary) -> Option<Span<'s>> {
        Some(span(summary))
    }

    fn takes_new_events(&self) -> bool {
        true
    }

    fn plan<'s>(&self, request: &Request, summary: &'s Summary) -> Option<Planned<'s>> {
        (is_about_sets(request, summary.as_of) && request.condition.most_times() == 1)
            .then(|| Ok(Plan::new(Layer::Sets, span(summary), Vec::new())))
    }

    fn answer<'a>(&self, asked: &Asked<'a, '_>) -> Result<Vec<WindowResult<'a>>, QueryError> {
        let index = asked.sets;
        let audience = select(asked, index, |event, _| index.event_id(event))?;
        let change = asked.changes.map(|changes| {
            changes.select(&asked.predicate(|event, _| changes.event_id(event)), asked.work)
        });
        let (change, more_steps) = (change.transpose()?, asked.changes.map_or(0, |it| it.steps()));
        asked.each_window(steps_per_window(asked, index) + more_steps, |Window { from, .. }| {
            Ok(match asked.request.question {
                Question::Events => of_events(asked, audience.events(from))?,
                Question::Sets => {
                    let (sets, total_sets) = audience.sets(from, asked.request.limit);
                    let sets =
                        sets.into_iter().map(|(set, users)| (index.rows().names(set), users));
                    of_sets(asked, sets, total_sets)?
                }
                _ => {
                    let change = change.as_ref().map_or(0, |since| since(from));
                    Figures::Count(Users::exactly(
                        audience.count(from).saturating_add_signed(change),
                    ))
                }
            })
        })
    }

    fn has_event(&self, part: &Loaded, event: &str) -> bool {
        part.rows().is_some_and(|index| index.event_id(event).is_some())
    }
}

impl InTable for Sets {
    fn list_family(&self) -> &'static str {
        LIST_FAMILY
    }

    fn parts(&self, _: &Summary) -> Vec<Part> {
        vec![Part::BASE]
    }

    fn pack(&self, file: &dyn LayerFile, summary: &Summary) -> Packed {
        pack_rows(file, span(summary), |tenant, rows| pack(tenant, summary.horizon_days, rows))
    }

    fn first_keys(&self, tenant: &str, _: Part, summary: &Summary) -> Vec<PageKey> {
        first_keys(tenant, summary.horizon_days).into()
    }

    fn further_keys(&self, first: &Page) -> Result<Vec<PageKey>, PageError> {
        further_keys(first)
    }

    fn open(&self, pages: &[Page]) -> Result<Loaded, PageError> {
        Ok(Loaded::Rows(Arc::new(TenantIndex::new(unpack(pages)?))))
    }

    fn patch(&self, floor: Option<Loaded>, piece: Piece, bytes: &[u8]) -> Patched {
        let mut tally = Tally::default();
        floor.iter().filter_map(Loaded::rows).for_each(|index| tally.add_tenant(index.rows()));
        piece.read::<Moves>(piece.range().start, bytes)?.add_to(&mut tally)?;
        let rows = Some(tally.finish()?).filter(|rows| rows.users() > 0);
        Ok(rows.map(|rows| Loaded::Rows(Arc::new(TenantIndex::new(rows)))))
    }

    fn totals(&self, pages: &[Page]) -> Result<Totals, PageError> {
        Ok(Totals::of(&unpack(pages)?))
    }
}

fn span(&Summary { ref generation, as_of, horizon_days, .. }: &Summary) -> Span<'_> {
    Span { built_by: generation, as_of, horizon_days, windows: &[] }
}

pub(super) fn is_about_sets(request: &Request, last_day: Day) -> bool {
    matches!(request.question, Question::Count | Question::Events | Question::Sets)
        && request.sees_all_until(last_day)
}

/// The users of `index` who pass the request's filters, in any of its windows.
pub(super) fn select<'a>(
    asked: &Asked<'_, '_>,
    index: &'a TenantIndex,
    id_of: impl Fn(&str, u8) -> Option<EventId>,
) -> Result<Audience<'a>, QueryError> {
    index.try_select(&asked.predicate(id_of), asked.earliest(), &|steps| asked.work.spend(steps))
}

pub(super) fn steps_per_window(asked: &Asked<'_, '_>, index: &TenantIndex) -> usize {
    let tenant = index.rows();
    match asked.request.question {
        Question::Count => tenant.sets().len(),
        _ => tenant.sets().steps() + tenant.events().len(),
    }
}

pub(super) fn of_events<'a>(
    asked: &Asked<'_, '_>,
    events: impl IntoIterator<Item = (&'a str, u64)>,
) -> Result<Figures<'a>, QueryError> {
    let each =
        |(name, users): (_, u64)| Ok(EventUsers { event: asked.name(name)?, users: users.into() });
    Ok(Figures::Events { events: events.into_iter().map(each).collect::<Result<_, QueryError>>()? })
}

pub(super) fn of_sets<'a>(
    asked: &Asked<'_, '_>,
    sets: impl Iterator<Item = (impl IntoIterator<Item = &'a str>, u64)>,
    total_sets: usize,
) -> Result<Figures<'a>, QueryError> {
    let sets = sets.map(|(names, users)| {
        let events = names.into_iter().map(|name| asked.name(name));
        Ok(SetUsers { events: events.collect::<Result<_, _>>()?, users: users.into() })
    });
    Ok(Figures::Sets { sets: sets.collect::<Result<_, QueryError>>()?, total_sets })
}

pub(super) fn pack_rows(
    file: &dyn LayerFile,
    Span { as_of, horizon_days, .. }: Span<'_>,
    pack: impl Fn(&str, &TenantRows) -> Result<Vec<Page>, PageError>,
) -> Packed {
    let (mut packed, days) = (Vec::new(), as_of.window_start(horizon_days)..=as_of);
    file.rows(&mut |tenant, rows| {
        let mut ends = rows.rows().first().into_iter().chain(rows.rows().last());
        if !ends.all(|row| days.contains(&row.day)) {
            return Err(format!("tenant {tenant:?} has rows outside the horizon").into());
        }
        let pages = pack(&tenant, &rows)?;
        let summary = TenantSummary::new(tenant, Totals::of(&rows), rows.events().len(), &pages);
        packed.push(PackedTenant { summary, pages });
        Ok(())
    })?;
    Ok(packed)
}
