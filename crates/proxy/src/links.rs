//! Points the links in a page of results at the proxy, as the page streams by.

use bytes::Bytes;

const PAGE_LINKS: [&[u8]; 2] = [b"\"nextUri\"", b"\"partialCancelUri\""];
const SEGMENT_LINKS: [&[u8]; 2] = [b"\"uri\"", b"\"ackUri\""];
const SPOOLED: &str = "/v1/spooled/";

/// An object that has links.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// The outermost.
    Page,
    /// One of `data.segments`, where results are spooled. Otherwise `data` is a list of rows.
    Segment,
}

/// Follows just enough of JSON to tell the page's own fields from the rows inside it.
#[derive(Default)]
pub(crate) struct Relinker {
    origin: String,
    upstream: String,
    /// The brackets that are open.
    open: Vec<u8>,
    in_data: bool,
    in_string: bool,
    is_escaped: bool,
    /// The string of a [`Place`] that is being read, with its quotes.
    held: Vec<u8>,
    /// Whether the last such string named a link, and no comma has come since.
    expects_link: bool,
    /// Whether that link is to the next page.
    expects_next: bool,
    /// The path of the next page, once it has gone by.
    pub next: Option<String>,
}

impl Relinker {
    /// Links will begin with `origin`, such as `http://proxy:8081`. `upstream` ends in a slash.
    pub fn new(origin: String, upstream: String) -> Relinker {
        Relinker { origin, upstream, ..Relinker::default() }
    }

    /// Takes the next bytes of the page, and returns those to send on.
    pub fn feed(&mut self, chunk: &[u8]) -> Bytes {
        let mut out = Vec::with_capacity(chunk.len() + self.origin.len());
        for &byte in chunk {
            let was_in_string = self.in_string;
            self.step(byte);
            let Some(place) = self.place().filter(|_| was_in_string || self.in_string) else {
                out.push(byte);
                continue;
            };
            self.held.push(byte);
            if !self.in_string {
                let link = self.expects_link.then(|| self.relinked(place)).flatten();
                out.extend_from_slice(link.as_ref().unwrap_or(&self.held));
                let links = if place == Place::Page { PAGE_LINKS } else { SEGMENT_LINKS };
                self.expects_link = links.contains(&&self.held[..]);
                self.expects_next = self.held == PAGE_LINKS[0];
                self.in_data = place == Place::Segment || self.held == b"\"data\"";
                self.held.clear();
            }
        }
        out.into()
    }

    fn step(&mut self, byte: u8) {
        match (self.in_string, byte) {
            (true, _) if self.is_escaped => self.is_escaped = false,
            (true, b'\\') => self.is_escaped = true,
            (_, b'"') => self.in_string = !self.in_string,
            (false, b'{' | b'[') => self.open.push(byte),
            (false, b'}' | b']') => _ = self.open.pop(),
            (false, b',') => self.expects_link = false,
            _ => {}
        }
    }

    fn place(&self) -> Option<Place> {
        match &self.open[..] {
            b"{" => Some(Place::Page),
            b"{{[{" if self.in_data => Some(Place::Segment),
            _ => None,
        }
    }

    fn relinked(&mut self, place: Place) -> Option<Vec<u8>> {
        let link: String = serde_json::from_slice(&self.held).ok()?;
        let (_, address) = link.split_once("://")?;
        let path = &address[address.find('/')?..];
        if self.expects_next {
            self.next = Some(path.to_owned());
        }
        // A segment may instead be in object storage, under a URL that its query signs.
        let is_trinos = place == Place::Page
            || link.starts_with(&self.upstream)
            || (path.starts_with(SPOOLED) && !path.contains('?'));
        is_trinos.then(|| serde_json::to_vec(&format!("{}{path}", self.origin)).ok())?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `page` has the origin that it is given in the links that must change, and in no others.
    fn assert_relinks_however_it_is_cut(page: impl Fn(&str) -> String) {
        let (given, expected) = (page("https://trino:8443"), page("http://proxy:1"));
        for size in 1..=given.len() {
            let mut relinker = Relinker::new("http://proxy:1".into(), "http://trino/".into());
            let out = given.as_bytes().chunks(size).flat_map(|chunk| relinker.feed(chunk));
            assert_eq!(String::from_utf8(out.collect()).unwrap(), expected);
        }
    }

    #[test]
    fn the_pages_links_change_and_its_rows_do_not() {
        assert_relinks_however_it_is_cut(|origin| {
            format!(
                r#"{{"id":"nextUri","infoUri":"http://trino/ui","partialCancelUri":null,
                "data":[["\\",{{"nextUri":"http://trino/row","uri":"http://trino/v1/spooled/1"}},
                "\"}}]"]], "nextUri" :
                "{origin}/v1/statement/é?a=\"b\"","updateType":"http://trino/text"}}"#
            )
        });
    }

    #[test]
    fn a_segments_links_change_unless_they_lead_to_storage() {
        assert_relinks_however_it_is_cut(|origin| {
            format!(
                r#"{{"data":{{"encoding":"json","segments":[{{"type":"inline","data":"W1sxXV0="}},
                {{"uri":"{origin}/v1/spooled/download/1","metadata":{{"rowOffset":1}},
                  "ackUri":"{origin}/v1/spooled/ack/1"}},
                {{"uri":"https://bucket/v1/spooled/2?signature=a","headers":{{"uri":["a"]}},
                  "ackUri":"{origin}/v1/spooled/ack/2"}}]}},
                "stats":{{"stages":[{{"uri":"http://trino/v1/spooled/3"}}]}}}}"#
            )
        });
    }
}
