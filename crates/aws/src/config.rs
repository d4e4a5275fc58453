use std::str::FromStr;

use serde::Deserialize;
use sparse_index_store::control::Table;

use crate::StreamConfig;

const FORMAT: u32 = 1;

/// Where the parts of a deployed index are. The CDK stack writes it, as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// The NAME of `stack://NAME`.
    pub name: String,
    /// The bucket that holds the generations.
    pub bucket: String,
    /// One index table.
    pub blue_table: String,
    /// The other.
    pub green_table: String,
    /// The table that holds the control state.
    pub control_table: String,
    /// The SSM parameter that names the active table.
    pub pointer_parameter: String,
    /// The loader function.
    pub loader_function: String,
    /// The swap function.
    pub swap_function: String,
    /// A generation whose users or tenants fell by more than this is refused unless forced.
    pub max_shrink_percent: u8,
    /// `None` if the index is not live.
    pub stream: Option<StreamConfig>,
    /// The stream's attribute mapping, by which exports are read too. Only the CLI's copy has it.
    pub mapping: Option<serde_json::Value>,
}

/// Why a [`Config`] cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum InvalidConfig {
    /// Another release wrote it.
    #[error(
        "the stack's configuration has format {0}, and this release reads format {FORMAT}; use \
         the same release for the stack and the command line"
    )]
    UnknownFormat(u32),
    /// It is not what the stack writes.
    #[error("the stack's configuration is damaged ({0}); deploy the stack again")]
    Damaged(String),
}

impl Config {
    /// The real name of an index table.
    pub fn table_name(&self, table: Table) -> &str {
        match table {
            Table::Blue => &self.blue_table,
            Table::Green => &self.green_table,
        }
    }
}

impl FromStr for Config {
    type Err = InvalidConfig;

    fn from_str(json: &str) -> Result<Config, InvalidConfig> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let damaged = |error: serde_json::Error| InvalidConfig::Damaged(error.to_string());
        match serde_json::from_str(json).map_err(damaged)? {
            Version { format: FORMAT } => serde_json::from_str(json).map_err(damaged),
            Version { format } => Err(InvalidConfig::UnknownFormat(format)),
        }
    }
}
