//! The options that an index remembers, so that a later build or a server needs none of them again.

use serde_json::{Map, Value};
use sparse_index_core::manifest::{Manifest, Recipe};
use sparse_index_ingest::{ChosenColumns, Role, Settings};

use crate::{BuildError, InputReport, LayerOptions, Options};

/// A shell's glob can give thousands.
const MAX_SOURCES: usize = 20;
/// The manifest has these in fields of its own, and the recipe only repeats them for people.
const REPEATED: [&str; 2] = ["timezone", "horizon"];
const OF_LAYERS: [&str; 4] = ["sets-only", "count-up-to", "paths", "max-path-length"];

impl Options {
    /// Those that a generation was built with. One that records none kept similar names apart.
    pub fn of_index(manifest: &Manifest) -> Result<Options, BuildError> {
        let summary = &manifest.summary;
        let refuse = |cause: &dyn std::fmt::Display| {
            BuildError::Options(format!(
                "the options of generation {} cannot be kept ({cause}); upgrade, or pass --reset-options",
                summary.generation
            ))
        };
        let Recipe { source, mut options, columns, snapshots } =
            manifest.recipe.clone().unwrap_or_default();
        let of_layers = OF_LAYERS.iter().filter_map(|&name| options.remove_entry(name));
        let mut layers: LayerOptions =
            serde_json::from_value(Value::Object(of_layers.collect())).map_err(|it| refuse(&it))?;
        if let Some(extras) = &summary.extras {
            (layers.count_up_to, layers.path_windows) =
                (extras.count_up_to, extras.path_windows.clone());
        }
        options.retain(|name, _| !REPEATED.contains(&name.as_str()));
        let mut rows: Settings =
            serde_json::from_value(options.into()).map_err(|it| refuse(&it))?;
        rows.keep_similar_names |= manifest.recipe.is_none();
        Ok(Options {
            rows,
            chosen: columns,
            source,
            snapshots,
            timezone: summary.zone().map_err(|error| refuse(&error))?,
            horizon_days: summary.horizon_days,
            layers,
            ..Options::default()
        })
    }

    /// Those that an index remembers and that are not the defaults, by the names of their flags.
    pub fn remembered(&self) -> Map<String, Value> {
        let all = |options: &Options| {
            let mut all = Map::new();
            for part in [serde_json::to_value(&options.rows), serde_json::to_value(&options.layers)]
            {
                if let Ok(Value::Object(part)) = part {
                    all.extend(part);
                }
            }
            let repeated: [Value; 2] =
                [options.timezone_name().into(), options.horizon_days.into()];
            all.extend(REPEATED.map(String::from).into_iter().zip(repeated));
            all
        };
        let (mut own, usual) = (all(self), all(&Options::default()));
        own.retain(|name, value| usual.get(name) != Some(value));
        own
    }

    /// An incremental build makes no repeats or paths, but the next full one should.
    pub(crate) fn recipe(&self, input: &InputReport) -> Result<Recipe, BuildError> {
        let mut whole = self.clone();
        if let Some(base) = &self.base {
            whole.layers = Options::of_index(&base.manifest)?.layers;
        }
        if let Some(ChosenColumns { tenant, event, .. }) = input.columns.first() {
            let roles = [(Role::Tenant, tenant.as_ref()), (Role::Event, Some(event))];
            for (role, name) in roles.into_iter().filter_map(|(role, name)| Some((role, name?))) {
                whole.chosen.entry(role.to_string()).or_insert_with(|| name.clone());
            }
        }
        if whole.source.len() > MAX_SOURCES + 1 {
            let more = whole.source.drain(MAX_SOURCES..).count();
            whole.source.push(format!("and {more} more"));
        }
        let has_left_rows_out = input.rows_skipped.after_as_of > 0 && !self.keeps_later_events();
        whole.snapshots.iter_mut().for_each(|it| it.is_cut_short |= has_left_rows_out);
        let options = whole.remembered();
        Ok(Recipe {
            options,
            source: whole.source,
            columns: whole.chosen,
            snapshots: whole.snapshots,
        })
    }
}
