//! What stands in for `aws.rs` in a build without the feature `aws`.

use sparse_index_ingest::{Excluded, InputFile};

use super::Index;
use crate::{Error, Result};

const REMEDY: &str = "this program was compiled without AWS; leave out --no-default-features";

pub(super) async fn open_stack(name: &str) -> Result<Index> {
    Error::refused(format!("cannot open stack://{name}: {REMEDY}"))
}

pub(super) async fn find_on_s3(_: &[&str], _: &Excluded) -> Result<Vec<InputFile>> {
    Error::refused(format!("cannot read s3:// paths: {REMEDY}"))
}
