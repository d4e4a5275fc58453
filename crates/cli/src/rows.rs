//! The options that say what a row means, which `build` and `serve --live` share.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::tz::TimeZone;
use sparse_index_ingest::{Preset, Settings};

#[derive(Clone, Default, PartialEq, Eq, clap::Args)]
pub struct RowArgs {
    /// The columns, zone and quirks of a known export; other options override it
    #[arg(long, value_name = "NAME", value_parser = preset(), ignore_case = true, help_heading = "Rows")]
    preset: Option<Preset>,
    /// [default: advertiser_id, tenant_id or tenant]
    #[arg(long, value_name = "NAME", help_heading = "Rows")]
    tenant_column: Vec<String>,
    /// Put every row in the tenant `default`, which requests need not name
    #[arg(long, conflicts_with = "tenant_column", help_heading = "Rows")]
    no_tenant: bool,
    /// Any column may be a path such as actor.id. If it is given twice, a row takes the first that
    /// has a value [default: user_id]
    #[arg(long, value_name = "NAME", help_heading = "Rows")]
    user_column: Vec<String>,
    /// [default: event_name, event_type or event]
    #[arg(long, value_name = "NAME", help_heading = "Rows")]
    event_column: Vec<String>,
    /// [default: event_time, event_timestamp, timestamp, event_date or dt]
    #[arg(long, value_name = "NAME", help_heading = "Rows")]
    time_column: Vec<String>,
    /// A strftime pattern such as '%d/%m/%Y %H:%M', epoch-days or excel [default: the usual spellings]
    #[arg(long, value_name = "FORMAT", help_heading = "Rows")]
    time_format: Option<String>,
    /// The zone of times that have no offset [default: UTC with a preset, or else the index's]
    #[arg(long, value_name = "ZONE", value_parser = timezone, help_heading = "Rows")]
    input_timezone: Option<TimeZone>,
    /// Text that stands for a missing value; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Rows")]
    null_value: Vec<String>,
}

impl RowArgs {
    pub fn settings(&self) -> Settings {
        let given = self.clone();
        Settings {
            preset: given.preset,
            no_tenant: given.no_tenant,
            tenant_column: given.tenant_column,
            user_column: given.user_column,
            event_column: given.event_column,
            time_column: given.time_column,
            time_format: given.time_format,
            input_timezone: given.input_timezone.and_then(|it| it.iana_name().map(str::to_owned)),
            null_value: given.null_value,
            ..Settings::default()
        }
    }
}

fn preset() -> impl TypedValueParser<Value = Preset> {
    PossibleValuesParser::new(Preset::ALL.map(Preset::name)).try_map(|name| {
        let mut presets = Preset::ALL.into_iter();
        presets.find(|it| it.name().eq_ignore_ascii_case(&name)).ok_or("there is no such preset")
    })
}

pub fn timezone(name: &str) -> Result<TimeZone, &'static str> {
    let zone = TimeZone::get(name).ok().filter(|zone| zone.iana_name().is_some());
    zone.ok_or("give an IANA name, such as America/Los_Angeles")
}
