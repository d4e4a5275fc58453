//! Finds a text file's separator and its header.

use std::{cmp::Reverse, iter};

use super::{
    Source,
    split::{Dialect, End, Record},
};
use crate::{
    Error, Preset, Role, Rules,
    columns::{Header, Layout, Mismatch},
    preset::snowplow_header,
    read::text::Text,
    time::Moment,
};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// Titles and notes may stand above the header.
const MAX_ROWS_ABOVE_HEADER: usize = 100;
/// Snowplow has only ever added columns at the end.
const FEWEST_SNOWPLOW_COLUMNS: usize = 108;

pub(super) struct Found {
    pub dialect: Dialect,
    pub names: Vec<String>,
    pub layout: Layout,
    /// Where the rows begin.
    pub end: usize,
}

/// A row that is not blank, with its cells trimmed.
pub(super) struct Row {
    pub cells: Vec<String>,
    start: usize,
    end: usize,
}

/// The whole rows in the buffer.
pub(super) fn rows(text: &Text, dialect: Dialect) -> impl Iterator<Item = Row> {
    let (bytes, mut next, mut record) = (&text.buffer[..], Some(0), Record::default());
    let all = iter::from_fn(move || {
        let start = next.take()?;
        match dialect.split(bytes, start, &mut record) {
            End::Line(end) => next = Some(end),
            End::Text if text.is_at_end => {}
            End::Text | End::Unclosed => return None,
        }
        let cell = |cell| String::from_utf8_lossy(&dialect.content(bytes, cell)).trim().to_owned();
        let cells = record.cells.iter().map(cell).collect();
        Some(Row { cells, start, end: next.unwrap_or(bytes.len()) })
    });
    all.filter(|row| row.cells.iter().any(|cell| !cell.is_empty()))
}

pub(super) fn find(
    text: &Text,
    folders: &[(String, String)],
    rules: &Rules,
    source: Source,
) -> Result<Found, Error> {
    let search = Search { text, folders, rules };
    let (quote, escape) = (rules.quote, rules.escape);
    let dialects = match source {
        Source::File => SEPARATORS.map(|separator| Dialect { separator, quote, escape }).to_vec(),
        Source::Sheet => vec![Dialect { separator: b',', quote: Some(b'"'), escape: None }],
    };
    let quote = quote.filter(|_| rules.settings.quote.is_some());
    let tabs = Dialect { separator: b'\t', quote, escape };
    let first_width = rows(text, tabs).next().map_or(0, |row| row.cells.len());
    let may_be_snowplow = first_width >= FEWEST_SNOWPLOW_COLUMNS && source == Source::File;

    let named = (!rules.settings.no_header).then(|| search.with_header(&dialects, may_be_snowplow));
    match named {
        None | Some(Err(Error::Columns { .. }))
            if may_be_snowplow && rules.is_for(Preset::Snowplow) =>
        {
            search.without_header(tabs, first_width, snowplow_header())
        }
        Some(found) => found,
        None => {
            let shapes = dialects.into_iter().map(|dialect| (search.shape(dialect), dialect));
            let ((.., width), dialect) =
                shapes.max_by_key(|it| it.0).unwrap_or(((false, 0, 0), tabs));
            search.without_header(dialect, width, Vec::new())
        }
    }
}

struct Search<'a> {
    text: &'a Text,
    folders: &'a [(String, String)],
    rules: &'a Rules,
}

impl Search<'_> {
    /// The header is the first row that, with some separator, names all of the needed columns.
    fn with_header(&self, dialects: &[Dialect], may_be_snowplow: bool) -> Result<Found, Error> {
        let mut misses = Vec::new();
        for &dialect in dialects {
            let candidates = rows(self.text, dialect).take(MAX_ROWS_ABOVE_HEADER + 1).enumerate();
            for (above, Row { cells: mut names, end, .. }) in candidates {
                while names.pop_if(|name| name.is_empty()).is_some() {}
                match Header::of_text(&names, self.folders).locate(&self.rules.wanted) {
                    Ok(layout) => {
                        return self.checked(Found { dialect, names, layout, end }, above);
                    }
                    Err(mismatch) => misses.push((mismatch, names, above)),
                }
            }
        }
        let nearest = misses.into_iter().min_by_key(|(mismatch, names, above)| {
            (mismatch.missing.len(), Reverse(names.len()), *above)
        });
        let Some((mismatch, names, _)) = nearest.filter(|_| !self.text.buffer.contains(&0)) else {
            return Err(self.text.error(
                "it is not Parquet, CSV or JSON, or its first row is over 1 MiB or opens a quote \
                 that is never closed; if it is UTF-16 without a byte-order mark, pass --encoding \
                 utf-16le, and if it has no events, leave it out with --exclude",
            ));
        };
        let is_data = names.iter().any(|name| Moment::parse(name, None).is_ok());
        let advice = is_data.then(|| match may_be_snowplow {
            true => Mismatch::suggest(Preset::Snowplow),
            false => {
                "if it has no header, pass --no-header, and give columns by position".to_owned()
            }
        });
        let header = Header::of_text(&names, self.folders);
        Err(mismatch.of(&self.text.file, header, &self.rules.wanted, advice))
    }

    /// Sorting a file can move its header below some rows, which would pass for titles.
    fn checked(&self, found: Found, rows_above: usize) -> Result<Found, Error> {
        let time = found.layout.places[Role::Time].iter().find_map(|place| place.column());
        let is_data = |Row { cells, .. }: &Row| {
            cells.iter().rposition(|cell| !cell.is_empty()) == found.names.len().checked_sub(1)
                && time.is_some_and(|at| self.rules.times.parse(&cells[at]).is_ok())
        };
        match rows(self.text, found.dialect).take(rows_above).find(is_data) {
            Some(row) => Err(self
                .text
                .misread(row.start, "it is above the header; move the header to the top")),
            None => Ok(found),
        }
    }

    /// Whether a separator divides the first row, how many rows it divides alike, and into how many.
    fn shape(&self, dialect: Dialect) -> (bool, usize, usize) {
        let widths = Vec::from_iter(rows(self.text, dialect).take(100).map(|row| row.cells.len()));
        let width = widths.first().copied().unwrap_or(0);
        (width > 1, widths.iter().filter(|&&other| other == width).count(), width)
    }

    fn without_header(
        &self,
        dialect: Dialect,
        width: usize,
        mut names: Vec<String>,
    ) -> Result<Found, Error> {
        names.truncate(width);
        names.extend((names.len() + 1..=width).map(|position| position.to_string()));
        let header = Header { takes_positions: true, ..Header::of_text(&names, self.folders) };
        let wanted = &self.rules.wanted;
        let layout =
            header.locate(wanted).map_err(|it| it.of(&self.text.file, header, wanted, None))?;
        Ok(Found { dialect, names, layout, end: 0 })
    }
}
