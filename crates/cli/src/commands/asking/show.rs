//! Answers drawn for people.

use std::{collections::BTreeMap, io};

use jiff::SignedDuration;
use sparse_index_core::query::{
    Figures, Listed, Question, Request, Response, WindowResult,
    tidy::{self, Cell, Kind},
};

use crate::output::{number, print, print_table, printable};

const BAR_CELLS: u64 = 30;
/// From nothing to seven eighths of a cell.
const PARTIAL_CELLS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
/// From the least retention to the most.
const SHADES: [char; 5] = [' ', '░', '▒', '▓', '█'];
const NO_VALUE: &str = "(none)";

pub fn show(request: &Request, Response { results, .. }: &Response<'_>) -> io::Result<()> {
    if let Question::Retention(_) = request.question {
        return triangles(request, results);
    }
    if request.dates.every.is_some() && request.by.is_none() {
        let periods = results
            .iter()
            .map(|it| (vec![it.from.to_string(), it.through.to_string()], &it.figures));
        return chart(request, &["from", "through"], periods);
    }
    for WindowResult { days, from, through, figures, groups, .. } in results {
        print(format_args!("{days} days, {from} to {through}"))?;
        let Some((groups, by)) = groups.as_ref().zip(request.by.as_deref()) else {
            one_result(request, figures)?;
            continue;
        };
        let named =
            groups.iter().map(|it| (vec![it.value.unwrap_or(NO_VALUE).to_owned()], &it.figures));
        chart(request, &[by], [(vec!["(all)".to_owned()], figures)].into_iter().chain(named))?;
    }
    Ok(())
}

fn one_result(request: &Request, figures: &Figures<'_>) -> io::Result<()> {
    match figures {
        Figures::Funnel { steps } => {
            let first = steps.first().map_or(0, |first| first.users.users);
            let is_timed = steps.iter().any(|step| step.median_seconds.is_some());
            let rows = steps.iter().map(|step| {
                let time =
                    step.median_seconds.flatten().map(|it| SignedDuration::from_secs(it as i64));
                let time = is_timed.then(|| time.map_or(String::new(), |time| format!("{time:#}")));
                share(step.event, step.users, first).into_iter().chain(time)
            });
            let header = ["step", "", "users", "of the first"];
            print_table(header.into_iter().chain(is_timed.then_some("median time")), 2, rows)
        }
        Figures::Next { users, next, .. } => {
            let rows = next.iter().map(|it| share(it.event, it.users, users.users));
            print_table(["next", "", "users", &format!("of {}", number(users.users))], 2, rows)
        }
        Figures::Frequency { users, total, total_at_most, frequency } => {
            let rows =
                frequency.iter().map(|it| share(&it.at_least.to_string(), it.users, users.users));
            print_table(["at least", "", "users", "share"], 2, rows)?;
            print(format_args!("{} events in all", range(*total, *total_at_most)))
        }
        Figures::Values { .. } => {
            let rows = tidy::rows(figures).into_iter().map(|row| row.into_iter().map(text));
            print_table(["users", "values", "sum", "average", "smallest", "largest"], 0, rows)
        }
        _ => chart(request, &[], [(Vec::new(), figures)].into_iter()),
    }
}

/// A table of tidy rows, each after its labels. Where there are several, the first count has a bar.
fn chart<'f>(
    request: &Request,
    labels: &[&str],
    each: impl Iterator<Item = (Vec<String>, &'f Figures<'f>)>,
) -> io::Result<()> {
    let columns = tidy::columns(request);
    let texts =
        columns.iter().take_while(|(_, kind)| matches!(kind, Kind::Text | Kind::Ordinal)).count();
    let rows = each
        .flat_map(|(labels, it)| tidy::rows(it).into_iter().map(move |row| (labels.clone(), row)));
    let rows = Vec::from_iter(rows);
    let size = |row: &[Cell]| {
        if let Some(&Cell::Count(size, _)) = row.get(texts) { Some(size) } else { None }
    };
    let largest = rows.iter().filter_map(|(_, row)| size(row)).max().filter(|_| rows.len() > 1);

    let before_bar = labels.len() + texts;
    let mut header =
        Vec::from_iter(labels.iter().copied().chain(columns.iter().map(|(name, _)| *name)));
    header.splice(before_bar..before_bar, largest.map(|_| ""));
    let rows = rows.into_iter().map(|(mut cells, row)| {
        let drawn = size(&row).zip(largest).map(|(size, largest)| bar(size, largest));
        cells.extend(row.into_iter().map(text));
        cells.splice(before_bar..before_bar, drawn);
        cells
    });
    print_table(header, before_bar + usize::from(largest.is_some()), rows)
}

/// One for all users, and one for each group.
fn triangles(request: &Request, results: &[WindowResult<'_>]) -> io::Result<()> {
    triangle(results.iter().map(|result| (result, &result.figures)).collect())?;
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for result in results {
        for group in result.groups.iter().flatten() {
            groups
                .entry(group.value.unwrap_or(NO_VALUE))
                .or_default()
                .push((result, &group.figures));
        }
    }
    groups.into_iter().try_for_each(|(value, cohorts)| {
        print(printable(&format!("{} {value}", request.by.as_deref().unwrap_or_default())))?;
        triangle(cohorts)
    })
}

/// The share of each cohort that came back, shaded against the best of any later period.
fn triangle(cohorts: Vec<(&WindowResult<'_>, &Figures<'_>)>) -> io::Result<()> {
    let cohorts = Vec::from_iter(cohorts.into_iter().filter_map(|(result, figures)| {
        let Figures::Retention { users, returned, .. } = figures else { return None };
        let shares =
            returned.iter().filter(|_| users.users > 0).map(|&it| it as f64 / users.users as f64);
        Some((result.from, users, Vec::from_iter(shares)))
    }));
    let best = cohorts
        .iter()
        .flat_map(|it| it.2.iter().skip(1))
        .copied()
        .fold(f64::MIN_POSITIVE, f64::max);
    let periods = cohorts.iter().map(|it| it.2.len()).max().unwrap_or(0);
    let header = ["cohort", "users"]
        .map(str::to_owned)
        .into_iter()
        .chain((0..periods).map(|it| format!("+{it}")));
    let rows = cohorts.iter().map(|(from, users, shares)| {
        let cells = shares.iter().map(|share| {
            let shade =
                SHADES[((share / best).min(1.0) * (SHADES.len() - 1) as f64).ceil() as usize];
            format!("{:.0}% {shade}", 100.0 * share)
        });
        [from.to_string(), range(users.users, users.users_at_most)].into_iter().chain(cells)
    });
    print_table(header, 1, rows)
}

/// Some users as a share of `whole`, those who could have been among them.
fn share(label: &str, users: Listed, whole: u64) -> [String; 4] {
    let share = format!("{:.1}%", 100.0 * users.users as f64 / whole.max(1) as f64);
    [label.to_owned(), bar(users.users, whole), range(users.users, users.users_at_most), share]
}

fn bar(part: u64, whole: u64) -> String {
    let eighths = (part.min(whole) * BAR_CELLS * 8).div_ceil(whole.max(1)) as usize;
    "█".repeat(eighths / 8) + PARTIAL_CELLS[eighths % 8]
}

fn text(cell: Cell) -> String {
    match cell {
        Cell::Text(text) if text.is_empty() => NO_VALUE.to_owned(),
        Cell::Text(text) => text,
        Cell::Ordinal(position) => position.to_string(),
        Cell::Number(None) => "-".to_owned(),
        Cell::Number(Some(it)) if it.abs() < 1e-3 => it.to_string(),
        Cell::Number(Some(it)) => format!("{it:.6}").parse().unwrap_or(it).to_string(),
        Cell::Count(least, most) => range(least, most),
        Cell::Sum(_, Some((least, most))) => {
            [least, most].map(|it| text(Cell::Number(Some(it)))).join(" to ")
        }
        Cell::Sum(sum, None) => text(Cell::Number(sum)),
    }
}

pub(super) fn range(least: u64, most: Option<u64>) -> String {
    most.map_or(number(least), |most| format!("{} to {}", number(least), number(most)))
}
