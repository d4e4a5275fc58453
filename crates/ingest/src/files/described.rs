//! A file as one machine tells another of it.

use std::{io::Read, sync::Arc};

use serde::{Deserialize, Serialize};

use super::InputFile;
use crate::{
    Error, Mapping, Settings,
    read::{Form, parquet},
};

/// A file that was listed, or a share of its rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Described {
    /// Its path or URL.
    pub name: String,
    bytes: u64,
    tag: Option<String>,
    /// For a file of an export.
    items: Option<u64>,
    share: (usize, usize),
}

impl InputFile {
    /// The whole file.
    pub fn describe(&self) -> Described {
        let items = if let Some(Form::Item { count, .. }) = self.form { Some(count) } else { None };
        let (name, tag) = (self.name.to_string(), self.tag().map(str::to_owned));
        Described { name, bytes: self.bytes, tag, items, share: self.share }
    }

    /// Shares of about `bytes` each. Only Parquet can be read from the middle.
    pub fn describe_shares(&self, bytes: u64) -> Result<Vec<Described>, Error> {
        let (mut shares, mut start) = (self.bytes.div_ceil(bytes).max(1) as usize, [0; 4]);
        if shares > 1 {
            let read = self.stream().and_then(|mut it| it.read_exact(&mut start));
            read.map_err(|error| self.error(error))?;
            shares = if start == *parquet::MAGIC { shares } else { 1 };
        }
        Ok((0..shares).map(|own| Described { share: (own, shares), ..self.describe() }).collect())
    }
}

impl Described {
    /// About how many bytes it takes to read.
    pub fn bytes(&self) -> u64 {
        self.bytes / self.share.1 as u64
    }

    /// Picks it out of a new `listing`. An export's files are read by `mapping`.
    pub fn among(
        &self,
        listing: Vec<InputFile>,
        mapping: Option<&Mapping>,
        settings: &Settings,
    ) -> Result<InputFile, Error> {
        let is_same = |it: &InputFile| {
            (&*it.name, it.bytes, it.tag()) == (&*self.name, self.bytes, self.tag.as_deref())
        };
        let file = listing.into_iter().find(is_same).ok_or_else(|| {
            let problem = "it has changed since it was listed, or an executor cannot see it; keep \
                           the input where all machines can read it, and build again";
            Error::of_file(&self.name, problem)
        })?;
        let item = |(mapping, count): (&Mapping, u64)| {
            let mapping = mapping.clone().with_details_of(settings).map_err(Error::Options)?;
            Ok::<_, Error>(Form::Item { mapping: Arc::new(mapping), count })
        };
        Ok(InputFile {
            form: mapping.zip(self.items).map(item).transpose()?,
            share: self.share,
            ..file
        })
    }
}
