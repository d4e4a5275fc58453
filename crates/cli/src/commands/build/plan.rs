//! What a build reads, and by which rules: its arguments, over what the index remembers and what
//! an export implies.

use std::fs;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use sparse_index_build::{Base, BuildError, Options};
use sparse_index_ingest::{Excluded, Export, InputFile, Mapping, Role, Settings};
use sparse_index_rebuild::{active_base, pending};
use tokio::task::block_in_place;

use super::Args;
use crate::{
    index::Index,
    inputs,
    output::note,
    remembered::{self, as_flags},
};

pub(super) struct Plan {
    pub inputs: Vec<InputFile>,
    pub options: Options,
    /// The same without the earlier input's columns and dialect, for an input of another kind.
    pub afresh: Option<Options>,
}

pub(super) async fn plan(args: &Args, index: Option<&Index>) -> Result<Plan> {
    let earlier = match index {
        Some(index) => earlier_options(args, index).await?,
        None => Options::default(),
    };
    let mut options = args.options(earlier.clone());
    let own_folder = index.and_then(Index::folder).map(|folder| folder.path());
    let paths =
        Vec::from_iter(args.paths.iter().map(|it| Export::folder_if_summary(it).to_owned()));
    let mut inputs =
        inputs::find(&paths, own_folder, &Excluded::new(&options.rows.exclude)?).await?;
    say_what_is_kept(args, &options);

    let afresh = args.options(Options { rows: earlier.rows.of_the_index(), ..earlier });
    let mut afresh = Some(afresh).filter(|it| !args.incremental && it.rows != options.rows);
    match block_in_place(|| Export::among(&inputs))? {
        Some(export) => {
            options.complete_until.get_or_insert(export.time);
            inputs = export.into_inputs(mapping(args, &options.rows, index)?, &options.rows)?;
            afresh = None;
        }
        None if args.mapping.is_some() => {
            bail!("--mapping is for a DynamoDB export; for files, pass --user-column and the like")
        }
        None => {}
    }
    options.complete_until = options.complete_until.max(earlier.complete_until);
    Ok(Plan { inputs, options, afresh })
}

async fn earlier_options(args: &Args, index: &Index) -> Result<Options> {
    let state = index.store.control.read().await?;
    // In a folder, nothing goes live by itself.
    let loading = match index.folder() {
        Some(_) => None,
        None => pending(&index.store, &state).await?,
    };
    if args.incremental {
        if let Some(generation) = loading {
            bail!(
                "generation {generation} is loading; run `sparse-index status --wait`, and try again"
            );
        }
        return for_adding(args, &active_base(&index.store, &state, || Ok(())).await?);
    }
    if args.reset_options {
        return Ok(Options::default());
    }
    let manifest = remembered::manifest(&index.store, &state, loading).await;
    let Some(manifest) =
        manifest.context("the index's options cannot be kept without --reset-options")?
    else {
        return Ok(Options::default());
    };
    let options = Options::of_index(&manifest)?;
    let has_values = manifest.summary.extras.is_some_and(|extras| extras.has_values);
    if has_values && args.settings().over(options.rows.clone()).value_column.is_empty() {
        let problem = "the index has values, and does not record their column; pass --value-column, \
                       or --reset-options to start from the defaults";
        return Err(BuildError::Options(problem.to_owned()).into());
    }
    Ok(options)
}

fn for_adding(args: &Args, base: &Base) -> Result<Options> {
    let options = base.options()?;
    let rows = if args.reset_options { options.rows.of_the_index() } else { options.rows };
    Ok(Options { rows, ..options })
}

pub(super) fn say_what_is_kept(args: &Args, options: &Options) {
    let (mut kept, given) = (options.remembered(), args.options(Options::default()).remembered());
    kept.retain(|name, _| !given.contains_key(name));
    if !kept.is_empty() {
        let flags = as_flags(&kept);
        note(format_args!(
            "Keeping the index's {flags}; --reset-options starts from the defaults."
        ));
    }
}

/// The one given, or else that of the column options, or else the stack's, or else that of the
/// columns that the index remembers.
fn mapping(args: &Args, rows: &Settings, index: Option<&Index>) -> Result<Mapping> {
    let given = args.settings();
    if !given.null_value.is_empty() || given.preset.is_some() || given.input_timezone.is_some() {
        bail!(
            "--null-value, --preset and --input-timezone do not apply to a DynamoDB export, as the \
             stream has no such rules"
        );
    }
    let has_columns = mapping_of_columns(&given)? != mapping_of_columns(&Settings::default())?;
    let json = match (&args.mapping, index.and_then(Index::mapping)) {
        (Some(json), _) if json.trim_start().starts_with('{') => json.clone(),
        (Some(path), _) => fs::read_to_string(path)
            .with_context(|| format!("could not read the mapping {path}"))?,
        (None, Some(own)) if !has_columns => own.to_string(),
        (None, _) => mapping_of_columns(rows)?.to_string(),
    };
    Ok(json.trim_start_matches('\u{feff}').parse()?)
}

fn mapping_of_columns(rows: &Settings) -> Result<Value> {
    let mut mapping = json!({"noTenant": rows.no_tenant, "timeFormat": rows.time_format});
    for role in Role::NEEDED {
        match rows.columns(role) {
            [] => {}
            [path] => mapping[role.to_string()] = json!({ "path": path }),
            _ => bail!("a DynamoDB export takes one path for --{role}-column"),
        }
    }
    Ok(mapping)
}
