use std::env::{self, VarError};

const CACHE_MB: &str = "SPARSE_INDEX_CACHE_MB";
const TENANT_CLAIM: &str = "SPARSE_INDEX_TENANT_CLAIM";
const ALLOW_USER_IDS: &str = "SPARSE_INDEX_ALLOW_USER_IDS";

const DEFAULT_CACHE_MB: u32 = 64;

/// The environment variables that only this function has.
pub struct Settings {
    pub cache_bytes: u64,
    /// The JWT claim that confines a caller. Without one, every caller sees every tenant.
    pub tenant_claim: Option<String>,
    pub allows_user_ids: bool,
}

impl Settings {
    pub fn from_env() -> Result<Settings, String> {
        let cache_mb = variable(CACHE_MB)?.map_or(Ok(DEFAULT_CACHE_MB), |text| {
            text.parse().map_err(|_| format!("{CACHE_MB} is {text:?}; set it to a whole number"))
        })?;
        Ok(Settings {
            cache_bytes: u64::from(cache_mb) << 20,
            tenant_claim: variable(TENANT_CLAIM)?,
            allows_user_ids: variable(ALLOW_USER_IDS)?.is_some_and(|text| text == "true"),
        })
    }
}

fn variable(name: &str) -> Result<Option<String>, String> {
    match env::var(name) {
        Ok(value) => Ok(Some(value)),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => Err(format!("{name} is not UTF-8; set it again")),
    }
}
