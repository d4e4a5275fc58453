//! A full export of a DynamoDB table to S3, or a copy of one.

use std::{
    io::Read,
    path::{Path, is_separator},
    sync::Arc,
};

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, de::DeserializeOwned};

use super::InputFile;
use crate::{Error, Mapping, Settings, read::Form};

const SUMMARY: &str = "manifest-summary.json";
const FILE_LIST: &str = "manifest-files.json";
/// DynamoDB puts each export in a folder below this one.
const EXPORTS_FOLDER: &str = "AWSDynamoDB";
/// Enough for a million data files.
const MAX_MANIFEST_BYTES: u64 = 256 << 20;

/// An export whose data files are all there.
#[derive(Debug)]
pub struct Export {
    /// It has the table as it was at this moment.
    pub time: Timestamp,
    /// Each with its number of items.
    files: Vec<(InputFile, u64)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    export_type: Option<String>,
    output_format: String,
    /// An incremental export has a span of time instead.
    export_time: Option<Timestamp>,
    item_count: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    item_count: u64,
    data_file_s3_key: String,
}

impl Export {
    /// The export's folder if `path` is its summary, or else `path`.
    pub fn folder_if_summary(path: &Path) -> &Path {
        match path.parent().filter(|_| path.ends_with(SUMMARY)) {
            Some(folder) if folder.as_os_str().is_empty() => Path::new("."),
            folder => folder.unwrap_or(path),
        }
    }

    /// The export that `files` make up, or `None` if they are ordinary event files.
    pub fn among(files: &[InputFile]) -> Result<Option<Export>, Error> {
        let Some(summary_file) = only_summary(files)? else { return Ok(None) };
        let folder = summary_file.name.trim_end_matches(SUMMARY);
        let refuse = |problem: String| Error::of_file(folder, problem);
        let summary: Vec<Summary> = read_json(summary_file)?;
        let summary = summary.first().ok_or_else(|| refuse(incomplete(SUMMARY)))?;
        let time = summary.time().map_err(refuse)?;

        let mut inside = HashMap::default();
        for file in files {
            let name = file.name.strip_prefix(folder).ok_or_else(|| {
                refuse(format!("an export must be the only input, and {} is outside it", file.name))
            })?;
            inside.insert(name.replace(is_separator, "/"), file);
        }
        let find = |name: &str| inside.get(name).copied().ok_or_else(|| refuse(incomplete(name)));
        let listed: Vec<Listed> = read_json(find(FILE_LIST)?)?;
        let items: u128 = listed.iter().map(|file| u128::from(file.item_count)).sum();
        if items != summary.item_count.into() {
            return Err(refuse(format!(
                "the export is incomplete: {FILE_LIST} lists {items} of its {} items; copy it again",
                summary.item_count
            )));
        }
        // By name, since a copy is no longer at the keys that its manifest gives.
        let files = listed.iter().map(|Listed { item_count, data_file_s3_key: key }| {
            let name = key.rsplit_once('/').map_or(key.as_str(), |(_, name)| name);
            Ok((find(&format!("data/{name}"))?.clone(), *item_count))
        });
        Ok(Some(Export { time, files: files.collect::<Result<_, Error>>()? }))
    }

    /// Its data files, to be read by `mapping`. The other columns are paths in an item.
    pub fn into_inputs(
        self,
        mapping: Mapping,
        settings: &Settings,
    ) -> Result<Vec<InputFile>, Error> {
        let mapping = Arc::new(mapping.with_details_of(settings).map_err(Error::Options)?);
        let with_form = |(file, count)| InputFile {
            form: Some(Form::Item { mapping: mapping.clone(), count }),
            ..file
        };
        Ok(self.files.into_iter().map(with_form).collect())
    }
}

impl Summary {
    fn time(&self) -> Result<Timestamp, String> {
        if self.export_type.as_ref().is_some_and(|kind| kind != "FULL_EXPORT") {
            return Err("this is an incremental export; make a full one".to_owned());
        }
        if self.output_format != "DYNAMODB_JSON" {
            let format = &self.output_format;
            return Err(format!("this export is in {format:?}; make one in DYNAMODB_JSON"));
        }
        self.export_time.ok_or_else(|| format!("{SUMMARY} has no exportTime; copy it again"))
    }
}

/// DynamoDB writes the manifests last, so an export's other files alone are an unfinished one.
fn only_summary(files: &[InputFile]) -> Result<Option<&InputFile>, Error> {
    let has = |file: &InputFile, part: &str| file.name.split(is_separator).any(|it| it == part);
    let summaries: Vec<_> = files.iter().filter(|file| has(file, SUMMARY)).collect();
    match summaries[..] {
        [only] => Ok(Some(only)),
        [] => match files.iter().find(|file| has(file, FILE_LIST) || has(file, EXPORTS_FOLDER)) {
            Some(part) => Err(part.error(format!(
                "it is part of a DynamoDB export whose {SUMMARY} is missing; give the export's own \
                 folder, once the export has finished"
            ))),
            None => Ok(None),
        },
        [first, .., last] => Err(first.error(format!(
            "there are {} exports, from this one to {}; give the folder of one",
            summaries.len(),
            last.name
        ))),
    }
}

fn incomplete(name: &str) -> String {
    format!("the export is incomplete: {name} is missing; copy it again, or make a new export")
}

/// The JSON values in a manifest.
fn read_json<T: DeserializeOwned>(file: &InputFile) -> Result<Vec<T>, Error> {
    let mut json = Vec::new();
    let read = file.stream().and_then(|it| it.take(MAX_MANIFEST_BYTES).read_to_end(&mut json));
    read.map_err(|error| file.error(error))?;
    let values = serde_json::Deserializer::from_slice(&json).into_iter().collect::<Result<_, _>>();
    values.map_err(|error| file.error(format!("it is damaged ({error}); copy the export again")))
}
