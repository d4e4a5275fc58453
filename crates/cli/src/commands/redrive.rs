use anyhow::{Context, Result, bail};
use sparse_index_aws::{Leftover, Stack};
use sparse_index_update::index::Location;

use crate::output::{number, print, warn};

#[derive(clap::Args)]
pub struct Args {
    /// stack://NAME
    #[arg(value_name = "INDEX", value_parser = stack_name)]
    name: String,
    /// Send the records that were set aside instead, once the mapping has been fixed
    #[arg(long)]
    rejected: bool,
}

fn stack_name(text: &str) -> Result<String, &'static str> {
    match text.parse() {
        Ok(Location::Stack(name)) => Ok(name),
        _ => Err("only a deployed index has a stream; give stack://NAME"),
    }
}

pub async fn run(Args { name, rejected }: Args) -> Result<()> {
    let backlog = Stack::open(&name).await?.backlog();
    let backlog = backlog.with_context(|| format!("stack://{name} has no stream"))?;
    let mut failed = 0;
    let keep = |uri: String, cause: String| {
        warn(format_args!("{uri} is kept: {cause}"));
        failed += 1;
    };
    let leftover = if rejected { Leftover::Rejected } else { Leftover::Discarded };
    print(format_args!("Batches sent again: {}", number(backlog.redrive(leftover, keep).await?)))?;
    if failed > 0 {
        bail!("{} of the batches failed; mend the cause and run this again", number(failed));
    }
    if rejected && let Some(reason) = backlog.first_rejection().await? {
        bail!(
            "records are still rejected, the first because {reason}; fix the mapping, or delete them from {}",
            backlog.rejected.uri("")
        );
    }
    Ok(())
}
