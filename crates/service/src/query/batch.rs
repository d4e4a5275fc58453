use std::io::{self, Write};

use serde_json::value::RawValue;
use sparse_index_core::query::{Budget, QueryError, Request, Response, Snapshot};

use super::Reader;

/// Room for an error that says the response is too large, less its `id`.
const ERROR_BYTES: usize = 160;
/// After this many answers did not fit, no more are computed only to be thrown away.
const MAX_MISFITS: usize = 8;
const BYTES_PER_PRINT: usize = 256 << 10;

type Entry = Result<Request, Rejected>;
type Answered<'a> = Result<Result<Response<'a>, QueryError>, &'a Rejected>;

/// Requests that are answered together, from one generation. A bad one fails alone.
#[derive(Debug, Default)]
pub struct Batch {
    entries: Vec<Entry>,
}

#[derive(Debug)]
struct Rejected {
    id: Option<Box<RawValue>>,
    error: QueryError,
}

impl Batch {
    /// Adds a JSON request, to be answered if it is well formed and `admit` agrees.
    pub fn push(&mut self, json: &[u8], admit: impl FnOnce(&Request) -> Result<(), QueryError>) {
        let request =
            Request::parse(json, None).and_then(|request| admit(&request).map(|()| request));
        self.entries.push(request.map_err(|error| Rejected { id: Request::id_of(json), error }));
    }

    /// The number of requests.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Reads every tenant that the requests name.
    pub async fn fetch(&self, reader: &Reader) -> Result<Snapshot<'_>, QueryError> {
        reader.fetch(&Vec::from_iter(self.entries.iter().flatten())).await
    }

    /// Hands `print` one line for each request, some at a time, and says how many are errors.
    /// Requests that do not fit in memory together take turns, so a swap may come between them.
    pub async fn answer_lines<E: From<QueryError> + From<io::Error>>(
        &self,
        reader: &Reader,
        mut print: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<usize, E> {
        let (mut errors, mut lines, work) = (0, Vec::new(), &Budget::unlimited());
        let mut rest = &self.entries[..];
        while !rest.is_empty() {
            let snapshot = reader.fetch(&Vec::from_iter(rest.iter().flatten())).await?;
            for (at, entry) in rest.iter().enumerate() {
                let answered = answer(entry, &snapshot, work);
                if at > 0 && matches!(answered, Ok(Err(QueryError::TooMuchMemory(_)))) {
                    break;
                }
                errors += usize::from(!write_answer(entry, &answered, &mut lines)?);
                lines.push(b'\n');
                if lines.len() >= BYTES_PER_PRINT {
                    print(&lines)?;
                    lines.clear();
                }
                rest = &rest[1..];
            }
        }
        print(&lines)?;
        Ok(errors)
    }

    /// The response to `POST /v1/batch`. A request whose answer does not fit in `max_bytes`, or in
    /// what is left of `work`, gets an error, and can be sent again.
    pub fn to_json(
        &self,
        snapshot: &Snapshot<'_>,
        max_bytes: usize,
        work: &Budget,
    ) -> io::Result<Vec<u8>> {
        const END: &[u8] = b"]}";
        let error_bytes = |entry| ERROR_BYTES + id(entry).map_or(0, |id| id.get().len());
        let mut reserved = END.len() + self.entries.iter().map(error_bytes).sum::<usize>();
        let mut out = b"{\"responses\":[".to_vec();
        let mut misfits = 0;
        for entry in &self.entries {
            let start = out.len();
            reserved -= error_bytes(entry);
            if misfits < MAX_MISFITS {
                write_answer(entry, &answer(entry, snapshot, work), &mut out)?;
            }
            if misfits >= MAX_MISFITS || out.len() + reserved > max_bytes {
                misfits += 1;
                out.truncate(start);
                serde_json::to_writer(&mut out, &QueryError::ResponseTooLarge.to_json(id(entry)))?;
            }
            out.push(b',');
        }
        out.pop_if(|last| *last == b',');
        out.extend_from_slice(END);
        Ok(out)
    }
}

fn id(entry: &Entry) -> Option<&RawValue> {
    let (Ok(Request { id, .. }) | Err(Rejected { id, .. })) = entry;
    id.as_deref()
}

fn answer<'a>(entry: &'a Entry, snapshot: &'a Snapshot<'_>, work: &Budget) -> Answered<'a> {
    entry.as_ref().map(|request| snapshot.answer_within(request, work))
}

/// Writes the response or the error, and says whether it was a response.
fn write_answer(entry: &Entry, answered: &Answered<'_>, out: &mut impl Write) -> io::Result<bool> {
    match answered {
        Ok(Ok(response)) => serde_json::to_writer(out, response)?,
        Ok(Err(error)) | &Err(Rejected { error, .. }) => {
            if let QueryError::Damaged(_) | QueryError::DamagedFile(_) = error {
                tracing::error!("{error}");
            }
            serde_json::to_writer(out, &error.to_json(id(entry)))?;
        }
    }
    Ok(matches!(answered, Ok(Ok(_))))
}
