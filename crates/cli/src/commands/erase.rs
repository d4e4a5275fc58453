use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use encoding_rs::UTF_8;
use sparse_index_core::query::QueryError;
use sparse_index_update::{
    erase::Users,
    index::{ErasureReport, Location},
};

use crate::output::{number, print_fields, print_json, warn};

/// Five million long ids fit.
const MAX_FILE_BYTES: u64 = 1 << 30;

#[derive(clap::Args)]
pub struct Args {
    /// A folder, or stack://NAME
    index: Location,
    /// Their ids
    #[arg(value_name = "USER", required_unless_present = "file")]
    users: Vec<String>,
    /// A file with one id a line, or - for standard input
    #[arg(long)]
    file: Option<PathBuf>,
    /// Whose users they are. It can be left out only for an index built with --no-tenant
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    tenant: Option<String>,
    /// Erase these ids in every tenant
    #[arg(long, conflicts_with = "tenant")]
    all_tenants: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(Args { index, users, file, tenant, all_tenants, json }: Args) -> Result<()> {
    let mut ids = BTreeSet::from_iter(users);
    if let Some(file) = file {
        ids.extend(read_ids(&file).with_context(|| format!("could not read {}", file.display()))?);
    }
    ids.remove("");
    if ids.is_empty() {
        bail!("there is no id to erase");
    }
    let index = index.open().await?;
    // This cannot be undone, and one id may be different people in different tenants.
    let tenant = match tenant {
        None if !all_tenants
            && !index.reader_without_stream().view().await?.has_no_tenants().await? =>
        {
            let advice = "this index has tenants; pass --tenant or --all-tenants";
            return Err(QueryError::invalid(advice).into());
        }
        tenant => tenant,
    };
    let asked = ids.len() as u64;
    let report = index.erase(&Users { tenant, ids }).await?;
    let ErasureReport { generation, users_removed, records_removed, gone_by } = &report;
    if *users_removed == 0 {
        warn(
            "the last build or fold had none of these ids; if it should have, check their spelling",
        );
    }
    if json {
        return Ok(print_json(&report)?);
    }
    let gone = match index.folder() {
        Some(_) => "no file has their ids any more".to_owned(),
        None => format!("no file or table will have their ids after {gone_by:.0}"),
    };
    print_fields([
        ("Erased", format!("{} ids, for good: no answer counts them", number(asked))),
        ("Generation", format!("{generation}, with {} fewer users", number(*users_removed))),
        ("Stored", gone),
    ])?;
    let records = format!("{} records that named them were removed", number(*records_removed));
    Ok(print_fields((*records_removed > 0).then_some(("Set aside", records)))?)
}

/// Ids lose the spaces and quotes around them, as the cells of a CSV file do.
fn read_ids(path: &Path) -> Result<Vec<String>> {
    let file: Box<dyn Read> =
        if path.as_os_str() == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    if file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        bail!("it is over {} MiB; split it", MAX_FILE_BYTES >> 20);
    }
    let (text, _, is_garbled) = UTF_8.decode(&bytes);
    if is_garbled || text.contains('\0') {
        bail!("it is not plain text in UTF-8; save it as that");
    }
    let id = |(line, number): (&str, usize)| match line.trim() {
        line if line.contains([',', ';', '\t', '|', '{']) && !is_one_quoted_cell(line) => bail!(
            "line {number} has several columns; keep only that of the ids, or put an id that has \
             such a sign in double quotes"
        ),
        line if is_one_quoted_cell(line) => Ok(line[1..line.len() - 1].replace("\"\"", "\"")),
        line => Ok(line.to_owned()),
    };
    text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..).map(id).collect()
}

fn is_one_quoted_cell(line: &str) -> bool {
    let inside = line.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside.is_some_and(|inside| !inside.replace("\"\"", "").contains('"'))
}
