//! Answers about paths, for people.

use std::io;

use sparse_index_core::query::{Figures, Response, StepUsers, Users, WindowResult};

use crate::output::{number, print, print_table};

const BAR_CELLS: u64 = 30;
/// From nothing to seven eighths of a cell.
const PARTIAL_CELLS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

pub fn show(response: &Response<'_>) -> io::Result<()> {
    for WindowResult { days, from, through, figures } in &response.results {
        print(format_args!("{days} days, {from} to {through}"))?;
        match figures {
            Figures::Funnel { steps, .. } => {
                let first = steps.first().map_or(0, |first| first.users.users);
                bars(["step", "of the first"], steps, first)?;
            }
            &Figures::Next { users, ref next, .. } => {
                bars(["next", &format!("of {}", number(users))], next, users)?;
            }
            Figures::Match(users) => print_table(["users"], 0, [[range(users)]])?,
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
            }
            Figures::Count { users } => print_table(["users"], 0, [[number(*users)]])?,
            Figures::Events { .. } | Figures::Sets { .. } => {}
        }
    }
    Ok(())
}

/// Each step as a share of `whole`, the users who could have taken it.
fn bars([label, share]: [&str; 2], steps: &[StepUsers<'_>], whole: u64) -> io::Result<()> {
    let whole = whole.max(1);
    let rows = steps.iter().map(|StepUsers { event, users }| {
        let eighths = (users.users * BAR_CELLS * 8).div_ceil(whole) as usize;
        let share = format!("{:.1}%", 100.0 * users.users as f64 / whole as f64);
        [
            (*event).to_owned(),
            "█".repeat(eighths / 8) + PARTIAL_CELLS[eighths % 8],
            range(users),
            share,
        ]
    });
    print_table([label, "", "users", share], 2, rows)
}

fn range(&Users { users, users_at_most, .. }: &Users) -> String {
    users_at_most.map_or(number(users), |most| format!("{} to {}", number(users), number(most)))
}
