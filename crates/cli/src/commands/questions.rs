//! A command for each op. Each turns its arguments into the fields of a request.

use anyhow::Result;
use serde_json::{Value, json};
use sparse_index_core::query::{Op, Step, limits::MAX_STEPS};

use super::asking::{Asking, Series};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Count the distinct users who pass some filters
    #[command(mut_group("Window", |group| group.required(true)))]
    Count(InSeries<Plain>),
    /// Count those users by event
    Events(InSeries<Plain>),
    /// Count those users by their set of events
    Sets(InSeries<Plain>),
    /// Count users by how often they did some events
    Frequency(InSeries<Frequency>),
    /// Count the users of each period who came back in later ones
    #[command(mut_arg("rolling", |arg| arg.hide(true)), mut_arg("every", |arg| arg.required(true)))]
    Retention(InSeries<Retention>),
    /// Count the users who did some events in order
    Funnel(InSeries<Funnel>),
    /// Count the conversions that followed a touch
    Attribution(InSeries<Attribution>),
    /// Show what users did straight after some events
    Next(InSeries<Next>),
    /// Count the users whose events follow a pattern
    Match(InSeries<Match>),
    /// Sum the values of the users who pass some filters, or whose events began some way
    Values(InSeries<Values>),
    /// List the ids of the users who pass some filters
    Users(Users),
    /// List the properties, or the values of one with their users
    Properties(Properties),
}

#[derive(clap::Args)]
pub struct InSeries<Own: clap::Args> {
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    series: Series,
    #[command(flatten, next_help_heading = None)]
    own: Own,
}

#[derive(clap::Args)]
pub struct Plain {}

#[derive(clap::Args)]
pub struct Frequency {
    /// An event to count; repeat it for each [default: all of them]
    #[arg(long, value_name = "EVENT")]
    of: Option<Vec<String>>,
    /// The most times to list [default: 10]
    #[arg(long, value_name = "N")]
    up_to: Option<usize>,
}

#[derive(clap::Args)]
pub struct Retention {
    /// What puts a user in a period's cohort; may be repeated [default: any event]
    #[arg(long, value_name = "EVENT")]
    start: Option<Vec<String>>,
    /// What counts as coming back; may be repeated [default: any event]
    #[arg(long, value_name = "EVENT")]
    r#return: Option<Vec<String>>,
    /// Only users with no earlier start in the horizon
    #[arg(long)]
    first_time: bool,
}

#[derive(clap::Args)]
pub struct Funnel {
    /// The steps, in order; other events may come between them. One may be JSON, such as
    /// '{"event": "Purchase", "within": "1h"}'
    #[arg(value_name = "EVENT", required = true, num_args = 1..=MAX_STEPS)]
    steps: Vec<String>,
    /// The most time from the first step, such as 30m or 7d
    #[arg(long, value_name = "TIME")]
    within: Option<String>,
    /// Also give the median time to each step
    #[arg(long)]
    timing: bool,
    /// Whether events of one time may fill several steps [default: any]
    #[arg(long, value_parser = ["any", "none"])]
    ties: Option<String>,
}

#[derive(clap::Args)]
pub struct Attribution {
    /// The event to explain
    #[arg(long, value_name = "EVENT")]
    conversion: String,
    /// An event that can get the credit; repeat it for each
    #[arg(long, value_name = "EVENT", required = true)]
    touch: Vec<String>,
    /// The most time from a touch to its conversion, such as 12h or 7d [default: any]
    #[arg(long, value_name = "TIME")]
    within: Option<String>,
    /// Which touch gets the credit [default: last]
    #[arg(long, value_parser = ["last", "first"])]
    model: Option<String>,
}

#[derive(clap::Args)]
pub struct Next {
    /// Events in a row
    #[arg(value_name = "EVENT", num_args = 0..=MAX_STEPS)]
    prefix: Vec<String>,
    /// They must begin the path
    #[arg(long)]
    from_start: bool,
}

#[derive(clap::Args)]
pub struct Match {
    /// Such as '^[^clarify success]* (clarify [^clarify success]*){2} success'
    pattern: String,
}

#[derive(clap::Args)]
pub struct Values {
    /// Only users whose path begins with these events; repeat it for each
    #[arg(long, value_name = "EVENT")]
    prefix: Option<Vec<String>>,
    /// An event whose values count; repeat it for each [default: all of them]
    #[arg(long, value_name = "EVENT")]
    of: Option<Vec<String>>,
}

#[derive(clap::Args)]
#[command(mut_arg("all_tenants", |arg| arg.hide(true)))]
pub struct Users {
    #[command(flatten)]
    asking: Asking,
    /// Only the ids after this one, in byte order
    #[arg(long, value_name = "ID", conflicts_with = "all_tenants", help_heading = None)]
    after: Option<String>,
    /// The most ids to list [default: all of them]
    #[arg(long, value_name = "N", help_heading = None)]
    limit: Option<usize>,
}

#[derive(clap::Args)]
pub struct Properties {
    #[command(flatten)]
    asking: Asking,
    /// The property whose values to list
    #[arg(long, help_heading = None)]
    name: Option<String>,
    /// The most values to list [default: 100]
    #[arg(long, value_name = "N", help_heading = None)]
    limit: Option<usize>,
}

impl<Own: clap::Args> InSeries<Own> {
    async fn ask(self, op: Op, fields: impl FnOnce(Own) -> Value) -> Result<()> {
        self.asking.ask(op, &[self.series.fields(), fields(self.own)]).await
    }
}

pub async fn run(command: Command) -> Result<()> {
    let nothing = |Plain {}| json!({});
    match command {
        Command::Count(args) => args.ask(Op::Count, nothing).await,
        Command::Events(args) => args.ask(Op::Events, nothing).await,
        Command::Sets(args) => args.ask(Op::Sets, nothing).await,
        Command::Frequency(args) => {
            args.ask(Op::Frequency, |it| json!({"of": it.of, "up_to": it.up_to})).await
        }
        Command::Retention(args) => {
            let fields = |it: Retention| json!({"start": it.start, "return": it.r#return, "first_time": it.first_time});
            args.ask(Op::Retention, fields).await
        }
        Command::Funnel(args) => {
            let fields = |Funnel { steps, within, timing, ties }| {
                let steps = Value::from_iter(steps.iter().map(|step| Step::json_of(step)));
                json!({"steps": steps, "within": within, "timing": timing, "ties": ties})
            };
            args.ask(Op::Funnel, fields).await
        }
        Command::Attribution(args) => {
            let fields = |Attribution { conversion, touch, within, model }| json!({"conversion": conversion, "touch": touch, "within": within, "model": model});
            args.ask(Op::Attribution, fields).await
        }
        Command::Next(args) => {
            args.ask(Op::Next, |it| json!({"prefix": it.prefix, "from_start": it.from_start})).await
        }
        Command::Match(args) => args.ask(Op::Match, |it| json!({"pattern": it.pattern})).await,
        Command::Values(args) => {
            args.ask(Op::Values, |it| json!({"prefix": it.prefix, "of": it.of})).await
        }
        Command::Users(Users { asking, after, limit }) => asking.list_users(after, limit).await,
        Command::Properties(Properties { asking, name, limit }) => {
            asking.ask(Op::Properties, &[json!({"name": name, "limit": limit})]).await
        }
    }
}
