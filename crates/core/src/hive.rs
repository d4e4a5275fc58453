//! Hive's `name=value` folders.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

const NULLS: [&str; 3] = ["__HIVE_DEFAULT_PARTITION__", "\\N", ""];

/// What a folder says of its column.
#[derive(Debug, PartialEq, Eq)]
pub enum Value<'a> {
    /// This, with its escapes decoded.
    Text(Cow<'a, str>),
    /// Its escapes are not UTF-8, so engines differ on it. This is how it is written.
    Undecodable(&'a str),
    /// It has no value.
    Null,
}

/// The column's name and value, if this folder is one.
pub fn column(folder: &str) -> Option<(Cow<'_, str>, Value<'_>)> {
    let (name, written) = folder.split_once('=')?;
    let value = match percent_decode_str(written).decode_utf8() {
        Ok(text) if NULLS.contains(&&*text) => Value::Null,
        Ok(text) => Value::Text(text),
        Err(_) => Value::Undecodable(written),
    };
    Some((percent_decode_str(name).decode_utf8_lossy(), value))
}

/// Whether engines pass over a file or folder of this name.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with(['.', '_']) && !name.contains('=')
}
