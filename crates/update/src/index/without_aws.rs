//! What stands in for `aws.rs` in a build without the feature `aws`.

use std::sync::Arc;

use sparse_index_ingest::InputFile;
use sparse_index_store::Generations;

use super::Index;
use crate::{Error, Result};

const REMEDY: &str = "this program was compiled without AWS; leave out --no-default-features";

pub(super) async fn open_stack(name: &str) -> Result<Index> {
    Error::refused(format!("cannot open stack://{name}: {REMEDY}"))
}

#[derive(Default)]
pub(super) struct S3(());

impl S3 {
    pub async fn list(&self, _: &str) -> Result<Vec<InputFile>> {
        Error::refused(format!("cannot read s3:// paths: {REMEDY}"))
    }
}

pub(super) async fn bucket_of(name: &str) -> Result<String> {
    Error::refused(format!("cannot open stack://{name}: {REMEDY}"))
}

pub(super) async fn generations_in(bucket: &str) -> Result<Arc<dyn Generations>> {
    Error::refused(format!("cannot write to s3://{bucket}: {REMEDY}"))
}
