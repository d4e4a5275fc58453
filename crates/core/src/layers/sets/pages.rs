//! One tenant's three key families.

use crate::{
    TenantRows,
    page::{
        Body, PAGE_BYTES, Page, PageError, PageKey,
        packing::{put_rows, put_sets, take_rows, take_sets},
        page_runs,
    },
};

const COUNT: &str = "EventListCount";
const MAPPING: &str = "EventMapping";
const FREQUENCY: &str = "EventListWithFrequency";

/// The horizon comes last and has no colon, so no two tenants share a key.
fn key(family: &str, tenant: &str, horizon_days: u16, page: u32) -> PageKey {
    PageKey { partition: format!("{family}:{tenant}:{horizon_days}"), page }
}

/// The first page of each key family: all that a usual tenant has.
pub fn first_keys(tenant: &str, horizon_days: u16) -> [PageKey; 3] {
    [COUNT, MAPPING, FREQUENCY].map(|family| key(family, tenant, horizon_days, 0))
}

/// The tenant's remaining keys, given the page at the first of its [`first_keys`].
pub fn further_keys(count: &Page) -> Result<Vec<PageKey>, PageError> {
    let &Body::EventListCount { mapping_pages, frequency_pages, .. } = count.verified_body()?
    else {
        return Err(PageError::Incomplete);
    };
    let rest = count.key.partition.strip_prefix(COUNT).ok_or(PageError::Incomplete)?;
    let keys = |family, pages| {
        (1..pages).map(move |page| PageKey { partition: format!("{family}{rest}"), page })
    };
    Ok(keys(MAPPING, mapping_pages).chain(keys(FREQUENCY, frequency_pages)).collect())
}

/// Packs a tenant into pages.
pub fn pack(tenant: &str, horizon_days: u16, rows: &TenantRows) -> Result<Vec<Page>, PageError> {
    let mapping = mapping_bodies(rows.events())?;
    let frequency = frequency_bodies(rows)?;
    let count = vec![Body::EventListCount {
        row_count: rows.rows().len() as u32,
        mapping_pages: mapping.len() as u32,
        frequency_pages: frequency.len() as u32,
    }];
    let families = [(COUNT, count), (MAPPING, mapping), (FREQUENCY, frequency)];
    let pages = families.into_iter().flat_map(|(family, bodies)| {
        (0..)
            .zip(bodies)
            .map(move |(n, body)| Page::new(key(family, tenant, horizon_days, n), body))
    });
    Ok(pages.collect())
}

fn mapping_bodies(events: &[String]) -> Result<Vec<Body>, PageError> {
    let mut next_id = 0;
    page_runs(events, |name| name.len() + 2)
        .map(|names| {
            let event_id = next_id;
            next_id += names.len() as u32;
            Ok(Body::EventMapping { event_id, event: postcard::to_stdvec(names)? })
        })
        .collect()
}

fn frequency_bodies(tenant: &TenantRows) -> Result<Vec<Body>, PageError> {
    let (sets, rows) = (put_sets(Vec::new(), tenant.sets())?, put_rows(Vec::new(), tenant.rows())?);
    let (mut sets, mut rows) = (sets.as_slice(), rows.as_slice());
    let mut bodies = Vec::new();
    while !rows.is_empty() {
        let event_list = cut(&mut sets, PAGE_BYTES);
        let frequency = cut(&mut rows, PAGE_BYTES - event_list.len());
        bodies.push(Body::EventListWithFrequency { event_list, frequency });
    }
    Ok(bodies)
}

fn cut(bytes: &mut &[u8], at_most: usize) -> Vec<u8> {
    let (taken, rest) = bytes.split_at(at_most.min(bytes.len()));
    *bytes = rest;
    taken.to_vec()
}

/// Reads a tenant back from all of its pages. Each family's pages must be in order.
pub fn unpack(pages: &[Page]) -> Result<TenantRows, PageError> {
    let (mut events, mut sets, mut rows) = (Vec::new(), Vec::new(), Vec::new());
    let (mut expected, mut mapping_seen, mut frequency_seen) = (None, 0, 0);
    for page in pages {
        match page.verified_body()? {
            &Body::EventListCount { row_count, mapping_pages, frequency_pages } => {
                expected = Some((row_count as usize, mapping_pages, frequency_pages));
            }
            Body::EventMapping { event, .. } if page.key.page == mapping_seen => {
                events.append(&mut postcard::from_bytes(event)?);
                mapping_seen += 1;
            }
            Body::EventListWithFrequency { event_list, frequency }
                if page.key.page == frequency_seen =>
            {
                sets.extend_from_slice(event_list);
                rows.extend_from_slice(frequency);
                frequency_seen += 1;
            }
            _ => return Err(PageError::Incomplete),
        }
    }
    let rows = take_rows(&mut rows.as_slice())?;
    if expected != Some((rows.len(), mapping_seen, frequency_seen)) {
        return Err(PageError::Incomplete);
    }
    let sets = take_sets(&mut sets.as_slice(), events.len())?;
    Ok(TenantRows::new(events, sets, rows)?)
}
