//! Answers about paths, for people.

use std::io;

use sparse_index_service::query::{Figures, Response, StepUsers, Users, WindowResult};

use crate::output::{note, number, print, print_table};

const BAR_CELLS: u64 = 30;
/// From nothing to seven eighths of a cell.
const PARTIAL_CELLS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

pub fn show(response: &Response<'_>) -> io::Result<()> {
    let mut is_exact = true;
    for WindowResult { days, from, through, figures } in &response.results {
        print(format_args!("{days} days, {from} to {through}"))?;
        is_exact &= match figures {
            Figures::Funnel { steps, exact } => bars("step", steps).map(|()| *exact)?,
            Figures::Next { next, exact } => bars("next", next).map(|()| *exact)?,
            Figures::Match(users) => {
                print_table(["users"], 0, [[range(users)]]).map(|()| users.exact)?
            }
            &Figures::Values { ref users, count, sum, avg, min, max } => {
                let avg = avg.map(|avg| format!("{avg:.6}").parse().unwrap_or(avg));
                let [sum, avg, min, max] = [Some(sum), avg, min, max]
                    .map(|figure| figure.map_or("-".to_owned(), |it| it.to_string()));
                let row = [range(users), number(count), sum, avg, min, max];
                print_table(
                    ["users", "values", "sum", "average", "smallest", "largest"],
                    0,
                    [row],
                )?;
                users.exact
            }
            Figures::Count { users } => {
                print_table(["users"], 0, [[number(*users)]]).map(|()| true)?
            }
            Figures::Events { .. } | Figures::Sets { .. } => true,
        };
    }
    if !is_exact {
        note(
            "Not exact: some paths were cut, so their users may count too. Only those who certainly \
             do are drawn or summed. A higher --max-path-length narrows this.",
        );
    }
    Ok(())
}

/// Each as a share of the first, which is the largest.
fn bars(label: &str, steps: &[StepUsers<'_>]) -> io::Result<()> {
    let most = steps.first().map_or(0, |first| first.users.users).max(1);
    let rows = steps.iter().map(|StepUsers { event, users }| {
        let eighths = (users.users * BAR_CELLS * 8).div_ceil(most) as usize;
        let share = format!("{:.1}%", 100.0 * users.users as f64 / most as f64);
        [
            (*event).to_owned(),
            "█".repeat(eighths / 8) + PARTIAL_CELLS[eighths % 8],
            range(users),
            share,
        ]
    });
    print_table([label, "", "users", "of the first"], 2, rows)
}

fn range(&Users { users, users_at_most, .. }: &Users) -> String {
    users_at_most.map_or(number(users), |most| format!("{} to {}", number(users), number(most)))
}
