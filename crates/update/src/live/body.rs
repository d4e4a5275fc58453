//! The body of `POST /v1/ingest`, as events and lines to set aside.

use bytes::Bytes;
use sparse_index_core::{query::QueryError, raw::RawEvent};
use sparse_index_ingest::{LineReader, Rules, cells::place_identity};
use sparse_index_service::http::{Ingested, Rejection};

use crate::stream::{Rejected, Verdict};

/// A reason is far longer than the shortest bad line, so a limit on bytes would not bound memory.
const MAX_LINES: usize = 250_000;
const MAX_REJECTIONS_LISTED: usize = 1_000;

#[derive(Default)]
pub(super) struct Body {
    pub events: Vec<RawEvent>,
    /// The number and the text of each one's line.
    lines: Vec<(usize, Bytes)>,
    pub rejected: Vec<Rejected>,
    /// For when it has been stored.
    pub reply: Ingested,
}

impl Body {
    /// A line with no id is known by the body's content and its own number, so a body that is sent
    /// again adds nothing.
    pub fn read(bytes: &Bytes, rules: &Rules) -> Result<Body, QueryError> {
        let lines = plain_text(bytes)?.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let lines = lines.zip(1..).filter(|(line, _)| !line.is_empty());
        if lines.clone().count() > MAX_LINES {
            return Err(QueryError::TooLarge { what: "the number of lines", limit: MAX_LINES });
        }
        let (mut reader, mut body, place) =
            (LineReader::new(rules), Body::default(), place_identity(bytes));
        for (line, number) in lines {
            match reader.read(line, place(number as u64)) {
                Ok(event) => {
                    body.events.push(event);
                    body.lines.push((number, bytes.slice_ref(line)));
                }
                Err(reason) => body.reject(number, line, reason),
            }
        }
        Ok(body)
    }

    /// Gives the events that are taken, and sets those aside that are refused.
    pub fn take(&mut self, verdicts: Vec<Verdict>) -> Vec<RawEvent> {
        let (events, lines) = (std::mem::take(&mut self.events), std::mem::take(&mut self.lines));
        let mut taken = Vec::with_capacity(events.len());
        for ((event, (number, line)), verdict) in events.into_iter().zip(lines).zip(verdicts) {
            match verdict {
                Verdict::Taken => taken.push(event),
                Verdict::Erased => self.reply.erased += 1,
                Verdict::Refused(reason) => self.reject(number, &line, reason),
            }
        }
        self.reply.accepted = taken.len();
        self.reply.rejections.sort_by_key(|rejection| rejection.line);
        taken
    }

    fn reject(&mut self, number: usize, line: &[u8], reason: String) {
        self.reply.rejected += 1;
        if self.reply.rejections.len() < MAX_REJECTIONS_LISTED {
            self.reply.rejections.push(Rejection { line: number, reason: reason.clone() });
        }
        // As text, since parsing it again would round long numbers.
        self.rejected.push(Rejected { reason, record: String::from_utf8_lossy(line).into() });
    }
}

/// Refuses a body that has no lines to tell apart, and drops a byte-order mark.
fn plain_text(bytes: &[u8]) -> Result<&[u8], QueryError> {
    let kind = match bytes {
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => "compressed",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "UTF-16",
        [0xef, 0xbb, 0xbf, text @ ..] | text => return Ok(text),
    };
    Err(QueryError::Invalid(format!("the body is {kind}; send JSON Lines as plain UTF-8")))
}
