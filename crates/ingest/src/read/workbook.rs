//! An Excel workbook. Each sheet is written out as CSV, and read as any other.

use std::io::{self, Cursor, Write};

use calamine::{DataRef, Reader as _, Xlsx};

use super::{
    Chunks, Reader,
    archive::{Archive, damaged},
    delimited,
    text::Text,
    unpack::{Allowance, read_error},
};
use crate::{Error, InputFile};

/// Excel keeps 15 digits of a number, and replaces the rest with zeros.
const FIRST_ROUNDED: f64 = 1e15;
const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;

/// Reads every sheet that has the wanted columns. At least one must.
pub(super) fn open<'a>(
    reader: &'a Reader,
    file: &InputFile,
    mut archive: Archive,
    allowance: &Allowance,
) -> Result<Chunks<'a>, Error> {
    // The sizes that an archive declares may be false, and the library holds its strings whole.
    for position in 0..archive.len() {
        let member = archive.by_index(position).map_err(|cause| damaged(file, cause))?;
        let measured = io::copy(&mut allowance.limit(member), &mut io::sink());
        measured.map_err(|error| read_error(&file.name, &error))?;
    }
    let mut workbook = Xlsx::new(archive.into_inner()).map_err(|cause| damaged(file, cause))?;
    let (mut sheets, mut misfits) = (Vec::new(), Vec::new());
    let all = workbook.sheets_metadata().to_vec();
    for sheet in all.iter().filter(|sheet| sheet.typ == calamine::SheetType::WorkSheet) {
        let name = format!("{}/{}", file.name, sheet.name);
        if reader.rules.excluded.has(&name, &file.name) {
            continue;
        }
        let mut cells =
            workbook.worksheet_cells_reader(&sheet.name).map_err(|it| damaged(file, it))?;
        let mut csv =
            Csv { has_decimal_comma: reader.rules.settings.decimal_comma, ..Csv::default() };
        while let Some(cell) = cells.next_cell().map_err(|cause| damaged(file, cause))? {
            let before = csv.text.len();
            csv.add(cell.get_position(), cell.get_value()).map_err(|cause| damaged(file, cause))?;
            allowance.take(csv.text.len() - before).map_err(|error| file.error(error))?;
        }
        if csv.text.is_empty() {
            continue;
        }
        let text = Text::new(name.into(), Box::new(Cursor::new(csv.text)))?;
        match delimited::open(reader, file, text, delimited::Source::Sheet) {
            Err(misfit @ Error::Columns { .. }) => misfits.push(misfit),
            opened => sheets.push(opened?),
        }
    }
    if sheets.is_empty() && !misfits.is_empty() {
        return Err(misfits.swap_remove(0));
    }
    for (sheet, _) in misfits.iter().filter_map(Error::place) {
        reader.survey().warn("sheet", sheet, "this sheet lacks the columns, and was left out");
    }
    Ok(Box::new(sheets.into_iter().flatten()))
}

#[derive(Default)]
struct Csv {
    text: Vec<u8>,
    /// The row and the column at its end, and whether a cell is there.
    at: (u32, u32),
    is_taken: bool,
    has_decimal_comma: bool,
}

impl Csv {
    fn add(&mut self, (row, column): (u32, u32), value: &DataRef<'_>) -> io::Result<()> {
        let cell = match value {
            // An error, such as #N/A, is no more an id than an empty cell is.
            DataRef::Empty | DataRef::Error(_) => return Ok(()),
            DataRef::SharedString(text) => (*text).to_owned(),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                text.clone()
            }
            DataRef::Bool(flag) => flag.to_string(),
            DataRef::Int(number) => number.to_string(),
            DataRef::Float(number) if number.abs() >= FIRST_ROUNDED => {
                format!("{number:E}").replace('E', "E+")
            }
            DataRef::Float(number) if self.has_decimal_comma => {
                number.to_string().replace('.', ",")
            }
            DataRef::Float(number) => number.to_string(),
            DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
                _ if time.is_duration() || time.as_f64() < 1.0 => time.as_f64().to_string(),
                (year, month, day, 0, 0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
                (year, month, day, hour, minute, second, milli) => format!(
                    "{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}"
                ),
            },
        };
        let is_before = (row, column) < self.at || ((row, column) == self.at && self.is_taken);
        if is_before || row >= MAX_ROWS || column >= MAX_COLUMNS {
            return Err(io::Error::other("a cell is out of place"));
        }
        let from = if row == self.at.0 { self.at.1 } else { 0 };
        self.text.extend(std::iter::repeat_n(b'\n', (row - self.at.0) as usize));
        self.text.extend(std::iter::repeat_n(b',', (column - from) as usize));
        (self.at, self.is_taken) = ((row, column), true);
        write!(self.text, "\"{}\"", cell.replace('"', "\"\""))
    }
}
