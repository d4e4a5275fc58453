use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::PathBuf,
};

use anyhow::{Context, Result, bail};
use sparse_index_core::query::limits::{MAX_BATCH, MAX_REQUEST_BYTES};
use sparse_index_service::query::Batch;
use sparse_index_update::index::Location;

use crate::output::print_json_lines;

const BUFFER_BYTES: usize = 256 << 10;

#[derive(clap::Args)]
pub struct Args {
    /// A folder, or stack://NAME
    index: Location,
    /// Lines such as {"tenant": "12345", "days": 30, "any": ["Purchase"]} [default: standard input]
    file: Option<PathBuf>,
}

pub async fn run(Args { index, file }: Args) -> Result<()> {
    let reader = index.open().await?.reader()?;
    let input: Box<dyn Read> = match file.filter(|file| file.as_os_str() != "-") {
        Some(file) => Box::new(
            File::open(&file).with_context(|| format!("could not open {}", file.display()))?,
        ),
        None => Box::new(io::stdin()),
    };
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    let (mut requests, mut errors) = (0, 0);
    while let Some(batch) = next_batch(&mut input).context("could not read the requests")? {
        errors += batch.answer_lines::<anyhow::Error>(&reader, print_json_lines).await?;
        requests += batch.len();
    }
    if errors > 0 {
        bail!("{errors} of {requests} requests failed; their lines say why");
    }
    Ok(())
}

/// Waits for one request, and adds those that have already arrived. So a file is read in batches,
/// and a program that waits for each answer gets it.
fn next_batch(input: &mut BufReader<impl Read>) -> io::Result<Option<Batch>> {
    let (mut batch, mut line) = (Batch::default(), Vec::new());
    while batch.is_empty() || (batch.len() < MAX_BATCH && input.buffer().contains(&b'\n')) {
        line.clear();
        let length =
            input.by_ref().take(MAX_REQUEST_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
        if length == 0 {
            return Ok(None);
        }
        if length > MAX_REQUEST_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        let request = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        if !request.trim_ascii().is_empty() {
            batch.push(request.strip_suffix(b"\n").unwrap_or(request), |_| Ok(()));
        }
    }
    Ok(Some(batch))
}
