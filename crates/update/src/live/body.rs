//! The body of `POST /v1/ingest`, as events and lines to set aside.

use sparse_index_core::{query::QueryError, raw::RawEvent};
use sparse_index_ingest::{LineReader, Rules};
use sparse_index_service::http::{Ingested, Rejection};

use crate::stream::Rejected;

/// A reason is far longer than the shortest bad line, so a limit on bytes would not bound memory.
const MAX_LINES: usize = 250_000;
const MAX_REJECTIONS_LISTED: usize = 1_000;

#[derive(Default)]
pub(super) struct Body {
    pub events: Vec<RawEvent>,
    pub rejected: Vec<Rejected>,
}

impl Body {
    /// Also gives the reply for when it has been stored.
    pub fn read(bytes: &[u8], rules: &Rules) -> Result<(Body, Ingested), QueryError> {
        let lines = plain_text(bytes)?.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let lines = lines.zip(1..).filter(|(line, _)| !line.is_empty());
        if lines.clone().count() > MAX_LINES {
            return Err(QueryError::TooLarge { what: "the number of lines", limit: MAX_LINES });
        }
        let (mut reader, mut body, mut rejections) =
            (LineReader::new(rules), Body::default(), Vec::new());
        for (line, number) in lines {
            match reader.read(line) {
                Ok(event) => body.events.push(event),
                Err(reason) => {
                    if rejections.len() < MAX_REJECTIONS_LISTED {
                        rejections.push(Rejection { line: number, reason: reason.clone() });
                    }
                    // As text, since parsing it again would round long numbers.
                    let record = String::from_utf8_lossy(line).into();
                    body.rejected.push(Rejected { reason, record });
                }
            }
        }
        let (accepted, rejected) = (body.events.len(), body.rejected.len());
        Ok((body, Ingested { accepted, rejected, rejections }))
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
