//! How often each user did each event, with thresholds as further events.
//!
//! "Searched at least 3 times" stays true as a window widens, so it is one more bit of a user's set,
//! whose day is that of their third latest search. The sets layer does not have these bits, because
//! a replay of the stream would count a repeat twice.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use super::{
    InTable, Layer, LayerFile, Loaded, Module, Packed, Part, Plan, Planned, Span,
    sets::{self, NO_USERS},
};
use crate::{
    TenantIndex, TenantRows,
    manifest::{DataFile, Manifest, Summary, Totals},
    page::{
        Page, PageError, PageKey,
        packing::{put_rows, put_sets, take, take_rows, take_sets},
        slices,
    },
    query::{Asked, Figures, QueryError, Question, Request, Users, Window, WindowResult},
};

/// What a label adds to its event's name.
pub(crate) const LABEL_BYTES: usize = 3;
const PART: Part = Part { layer: Layer::Repeats, days: 0 };

/// The name under which this layer knows doing `event` at least so many times.
pub fn label(event: &str, times: u8) -> String {
    format!("{times:02}:{event}")
}

/// The event, if this is the label of doing it at all.
fn plain_event(label: &str) -> Option<&str> {
    label.strip_prefix("01:")
}

pub(super) struct Repeats;

impl Module for Repeats {
    fn files<'m>(&self, manifest: &'m Manifest) -> &'m [DataFile] {
        &manifest.repeats
    }

    fn span<'s>(&self, summary: &'s Summary) -> Option<Span<'s>> {
        let it = summary.extras.as_ref().filter(|it| it.count_up_to > 1)?;
        let (as_of, horizon_days) = (it.as_of, it.horizon_days);
        Some(Span { built_by: &it.built_by, as_of, horizon_days, windows: &[] })
    }

    fn describe(&self, summary: &Summary) -> Option<(&'static str, String)> {
        let (times, as_of) = (counted(summary), self.span(summary)?.as_of);
        Some(("Repeats", format!("up to {times} times, as of {as_of}")))
    }

    fn plan<'s>(&self, request: &Request, summary: &'s Summary) -> Option<Planned<'s>> {
        if !sets::is_about_sets(request, self.span(summary).map_or(summary.as_of, |it| it.as_of)) {
            return None;
        }
        let plan = |span| Plan::new(Layer::Repeats, span, vec![PART]);
        require_counted(request, summary).map(|()| self.span(summary).map(plan)).transpose()
    }

    /// Thresholds choose the users, but are not events.
    fn answer<'a>(&self, asked: &Asked<'a, '_>) -> Result<Vec<WindowResult<'a>>, QueryError> {
        let index: &TenantIndex =
            asked.part(PART).and_then(Loaded::rows).map_or(&NO_USERS, |it| it);
        let audience =
            sets::select(asked, index, |name, times| index.event_id(&label(name, times)))?;
        asked.each_window(sets::steps_per_window(asked, index), |Window { from, .. }| {
            Ok(match asked.request.question {
                Question::Events => {
                    let plain = |(label, users)| Some((plain_event(label)?, users));
                    sets::of_events(asked, audience.events(from).into_iter().filter_map(plain))?
                }
                Question::Sets => {
                    let mut plain = BTreeMap::<Vec<&str>, u64>::new();
                    for (set, users) in audience.sets(from, usize::MAX).0 {
                        let events = index.rows().names(set).map_while(plain_event);
                        *plain.entry(events.collect()).or_default() += users;
                    }
                    let (total_sets, mut plain) = (plain.len(), Vec::from_iter(plain));
                    plain.sort_by_key(|&(_, users)| Reverse(users));
                    sets::of_sets(asked, plain.into_iter().take(asked.request.limit), total_sets)?
                }
                _ => Figures::Count(Users::exactly(audience.count(from))),
            })
        })
    }

    fn has_event(&self, part: &Loaded, event: &str) -> bool {
        part.rows().is_some_and(|index| index.event_id(&label(event, 1)).is_some())
    }
}

impl InTable for Repeats {
    fn list_family(&self) -> &'static str {
        "RepeatsList"
    }

    fn parts(&self, _: &Summary) -> Vec<Part> {
        vec![PART]
    }

    fn pack(&self, file: &dyn LayerFile, summary: &Summary) -> Packed {
        let span = self.span(summary).ok_or("the manifest does not describe it")?;
        sets::pack_rows(file, span, |tenant, rows| {
            let names = postcard::to_stdvec(rows.events())?;
            Ok(slices::cut(key(tenant), &put_rows(put_sets(names, rows.sets())?, rows.rows())?))
        })
    }

    fn first_keys(&self, tenant: &str, _: Part, _: &Summary) -> Vec<PageKey> {
        vec![key(tenant)]
    }

    fn open(&self, pages: &[Page]) -> Result<Loaded, PageError> {
        Ok(Loaded::Rows(Arc::new(TenantIndex::new(unpack(pages)?))))
    }

    fn totals(&self, pages: &[Page]) -> Result<Totals, PageError> {
        Ok(Totals::of(&unpack(pages)?))
    }
}

fn counted(summary: &Summary) -> u8 {
    summary.extras.as_ref().map_or(1, |extras| extras.count_up_to)
}

/// Refuses a threshold above the generation's `--count-up-to`.
pub(super) fn require_counted(request: &Request, summary: &Summary) -> Result<(), QueryError> {
    let (times, counted) = (request.condition.most_times(), counted(summary));
    if times <= counted.into() {
        return Ok(());
    }
    Err(QueryError::NotBuilt(format!(
        "this index counts an event up to {counted} time(s), so `at_least` cannot be {times}; \
         lower it, or build with timelines or a higher --count-up-to"
    )))
}

fn key(tenant: &str) -> PageKey {
    PageKey { partition: format!("Repeats:{tenant}"), page: 0 }
}

fn unpack(pages: &[Page]) -> Result<TenantRows, PageError> {
    let mut packed = &slices::join(pages)?[..];
    let events: Vec<String> = take(&mut packed)?;
    let sets = take_sets(&mut packed, events.len())?;
    Ok(TenantRows::new(events, sets, take_rows(&mut packed)?)?)
}
