//! What a build reads, and by which rules: what was asked, over what the index remembers and what
//! an export implies.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use serde_json::{Value, json};
use sparse_index_build::{Base, BuildError, LayerOptions, Options};
use sparse_index_core::{StoreError, layers::paths};
use sparse_index_ingest::{Export, InputFile, Mapping, Role, Settings};
use tokio::task::block_in_place;

use super::{Build, Index, Observer, Step, inputs::Finder, memory_share, remembered};
use crate::{
    Error, Result,
    fold::{active_base, pending},
};

pub(super) struct Plan {
    pub inputs: Vec<InputFile>,
    pub options: Options,
    /// The same without the earlier input's columns and dialect, for an input of another kind.
    pub afresh: Option<Options>,
    /// The JSON by which an export is read.
    pub mapping: Option<String>,
}

impl Build {
    /// No file inside `own_folder` is an input.
    pub(super) async fn plan(
        &self,
        index: Option<&Index>,
        own_folder: Option<&Path>,
        observe: Observer<'_>,
    ) -> Result<Plan> {
        let earlier = match index {
            Some(index) => self.earlier_options(index, observe).await?,
            None => Options::default(),
        };
        let mut options = self.options(earlier.clone());
        let paths =
            Vec::from_iter(self.paths.iter().map(|it| Export::folder_if_summary(it).to_owned()));
        let finder = Finder::new(self.connectors.as_deref());
        let mut inputs = finder.find(&paths, own_folder, &mut options).await?;
        inputs.extend(self.frame.clone());
        self.say_what_is_kept(&options, observe);

        let afresh = self.options(Options { rows: earlier.rows.of_the_index(), ..earlier });
        let afresh = Options { snapshots: options.snapshots.clone(), ..afresh };
        let mut afresh = Some(afresh).filter(|it| !self.incremental && it.rows != options.rows);
        let mut mapping_json = None;
        match block_in_place(|| Export::among(&inputs))? {
            Some(export) => {
                options.complete_until.get_or_insert(export.time);
                let mapping: Mapping =
                    mapping_json.insert(self.mapping(&options.rows, index)?).parse()?;
                if !options.layers.sets_only && !self.incremental {
                    options.rows = self.rows.clone().over(mapping.details()).over(options.rows);
                }
                inputs = export.into_inputs(mapping, &options.rows)?;
                afresh = None;
            }
            None if self.mapping.is_some() => {
                return Error::refused(
                    "--mapping is for a DynamoDB export; for files, pass --user-column and the like",
                );
            }
            None => {}
        }
        options.complete_until = options.complete_until.max(earlier.complete_until);
        Ok(Plan { inputs, options, afresh, mapping: mapping_json })
    }

    async fn earlier_options(&self, index: &Index, observe: Observer<'_>) -> Result<Options> {
        let state = index.store.control.read().await?;
        // In a folder, nothing goes live by itself.
        let loading = match index.folder() {
            Some(_) => None,
            None => pending(&index.store, &state).await?,
        };
        if self.incremental {
            if let Some(generation) = loading {
                return Error::refused(format!(
                    "generation {generation} is loading; run `sparse-index status --wait`, and try again"
                ));
            }
            return self.for_adding(&active_base(&index.store, &state, || Ok(())).await?);
        }
        if self.reset_options {
            return Ok(Options::default());
        }
        let warn = |warning| observe(Step::Warning(warning));
        let manifest = remembered::manifest(&index.store, &state, loading, warn).await;
        let Some(manifest) = manifest.map_err(|error| Error::OptionsLost(error.into()))? else {
            return Ok(Options::default());
        };
        let options = Options::of_index(&manifest)?;
        let has_values = paths::has_values(&manifest.summary);
        if has_values
            && !self.sets_only
            && self.rows.clone().over(options.rows.clone()).value_column.is_empty()
        {
            let problem = "the index has values, and does not record their column; pass --value-column, \
                       or --reset-options to start from the defaults";
            return Err(BuildError::Options(problem.to_owned()).into());
        }
        Ok(options)
    }

    fn for_adding(&self, base: &Base) -> Result<Options> {
        let options = base.options()?;
        let rows = if self.reset_options { options.rows.of_the_index() } else { options.rows };
        Ok(Options { rows, ..options })
    }

    pub(super) fn say_what_is_kept(&self, options: &Options, observe: Observer<'_>) {
        let (mut kept, given) =
            (options.remembered(), self.options(Options::default()).remembered());
        kept.retain(|name, _| !given.contains_key(name));
        if !kept.is_empty() {
            observe(Step::Keeping(kept));
        }
    }

    /// The one given, or else that of the column options, or else the stack's, or else that of the
    /// columns that the index remembers.
    fn mapping(&self, rows: &Settings, index: Option<&Index>) -> Result<String> {
        let given = &self.rows;
        if !given.null_value.is_empty() || given.preset.is_some() || given.input_timezone.is_some()
        {
            return Error::refused(
                "--null-value, --preset and --input-timezone do not apply to a DynamoDB export, as the \
             stream has no such rules",
            );
        }
        let has_columns = mapping_of_columns(given)? != mapping_of_columns(&Settings::default())?;
        let json = match (&self.mapping, index.and_then(|index| index.stack()?.mapping())) {
            (Some(json), _) if json.trim_start().starts_with('{') => json.clone(),
            (Some(path), _) => fs::read_to_string(path)
                .map_err(|error| StoreError::new(format!("read the mapping {path}"), error))?,
            (None, Some(own)) if !has_columns => own.to_string(),
            (None, _) => mapping_of_columns(rows)?.to_string(),
        };
        Ok(json.trim_start_matches('\u{feff}').to_owned())
    }

    /// The options that were given, and for the rest the `usual` ones.
    fn options(&self, mut usual: Options) -> Options {
        if self.sets_only && !self.incremental {
            usual.rows = usual.rows.without_details();
            usual.layers =
                LayerOptions { count_up_to: usual.layers.count_up_to, ..Default::default() };
        }
        let paths = self.paths.iter().map(|path| path.display().to_string());
        let windows = Vec::from_iter(BTreeSet::from_iter(self.path_windows.clone()));
        Options {
            rows: self.rows.clone().over(usual.rows),
            // Only input that adds to the earlier one must be read by the same columns.
            chosen: if self.incremental { usual.chosen } else { BTreeMap::new() },
            snapshots: if self.incremental { usual.snapshots } else { Vec::new() },
            source: paths.chain(self.frame.iter().map(|it| format!("{it:?}"))).collect(),
            stop: self.stop.clone(),
            layers: LayerOptions {
                sets_only: self.sets_only || usual.layers.sets_only,
                count_up_to: self.count_up_to.unwrap_or(usual.layers.count_up_to),
                path_windows: if windows.is_empty() { usual.layers.path_windows } else { windows },
                max_path_length: self.max_path_length.unwrap_or(usual.layers.max_path_length),
            },
            timezone: self.timezone.clone().unwrap_or(usual.timezone),
            as_of: self.as_of,
            horizon_days: self.horizon_days.unwrap_or(usual.horizon_days),
            skip_bad_rows: self.skip_bad_rows,
            complete_until: self.complete_until,
            memory_bytes: self.memory_bytes.unwrap_or_else(|| usual_memory(usual.threads)),
            ..usual
        }
    }
}

/// More would save little time, since what is spilled is soon read back from the page cache.
fn usual_memory(threads: usize) -> u64 {
    memory_share().min((1 << 30) + threads as u64 * (128 << 20))
}

fn mapping_of_columns(rows: &Settings) -> Result<Value> {
    let mut mapping = json!({"noTenant": rows.no_tenant, "timeFormat": rows.time_format});
    for role in Role::NEEDED {
        match rows.columns(role)[..] {
            [] => {}
            [path] => mapping[role.to_string()] = json!({ "path": path }),
            _ => {
                return Error::refused(format!(
                    "a DynamoDB export takes one path for --{role}-column"
                ));
            }
        }
    }
    Ok(mapping)
}
