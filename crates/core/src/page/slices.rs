//! One packed value, cut into pages under one key.

use super::{Body, PAGE_BYTES, Page, PageError, PageKey};

pub(crate) fn cut(first: PageKey, packed: &[u8]) -> Vec<Page> {
    let pages = packed.len().div_ceil(PAGE_BYTES) as u32;
    let page = |(page, bytes): (u32, &[u8])| {
        Page::new(PageKey { page, ..first.clone() }, Body::Slice { pages, bytes: bytes.to_vec() })
    };
    (0..).zip(packed.chunks(PAGE_BYTES)).map(page).collect()
}

pub(crate) fn further_keys(first: &Page) -> Result<Vec<PageKey>, PageError> {
    let &Body::Slice { pages, .. } = first.verified_body()? else {
        return Err(PageError::Incomplete);
    };
    Ok((1..pages).map(|page| PageKey { page, ..first.key.clone() }).collect())
}

pub(crate) fn join(all: &[Page]) -> Result<Vec<u8>, PageError> {
    let mut packed = Vec::new();
    for (number, page) in (0..).zip(all) {
        match page.verified_body()? {
            Body::Slice { pages, bytes }
                if page.key.page == number && *pages as usize == all.len() =>
            {
                packed.extend_from_slice(bytes);
            }
            _ => return Err(PageError::Incomplete),
        }
    }
    Ok(packed)
}
