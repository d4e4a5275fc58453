//! The commands that ask about paths: `funnel`, `next`, `match` and `values`.

use std::sync::Arc;

use anyhow::Result;
use sparse_index_core::{
    layers::paths::{MAX_STEPS, Pattern},
    query::{DEFAULT_LIMIT, Question, Windows},
};

use super::asking::{Asking, Filters};

#[derive(clap::Args)]
pub struct Common {
    #[command(flatten)]
    asking: Asking,
    /// Some of the windows that were given to --paths [default: all of them]
    #[arg(long, value_delimiter = ',')]
    days: Vec<i64>,
}

#[derive(clap::Args)]
pub struct FunnelArgs {
    #[command(flatten)]
    common: Common,
    /// The steps, in order; other events may come between them
    #[arg(value_name = "EVENT", required = true, num_args = 1..=MAX_STEPS)]
    steps: Vec<String>,
}

#[derive(clap::Args)]
pub struct NextArgs {
    #[command(flatten)]
    common: Common,
    /// Events in a row
    #[arg(value_name = "EVENT", num_args = 0..=MAX_STEPS)]
    prefix: Vec<String>,
    /// They must begin the path
    #[arg(long)]
    from_start: bool,
    /// The most events to list
    #[arg(long, default_value_t = DEFAULT_LIMIT)]
    limit: usize,
}

#[derive(clap::Args)]
pub struct MatchArgs {
    #[command(flatten)]
    common: Common,
    /// Such as '^[^clarify success]* (clarify [^clarify success]*){2} success'
    pattern: Pattern,
}

#[derive(clap::Args)]
pub struct ValuesArgs {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    filters: Filters,
    /// In place of filters, users whose path begins with these events; repeat it for each
    #[arg(long, value_name = "EVENT", conflicts_with_all = ["any", "all", "none", "where"])]
    prefix: Option<Vec<String>>,
}

pub async fn funnel(FunnelArgs { common, steps }: FunnelArgs) -> Result<()> {
    run(common, Question::Funnel(steps), Filters::default()).await
}

pub async fn next(NextArgs { common, prefix, from_start, limit }: NextArgs) -> Result<()> {
    run(common, Question::Next { prefix, from_start, limit }, Filters::default()).await
}

pub async fn matching(MatchArgs { common, pattern }: MatchArgs) -> Result<()> {
    run(common, Question::Match(Arc::new(pattern)), Filters::default()).await
}

pub async fn values(ValuesArgs { common, filters, prefix }: ValuesArgs) -> Result<()> {
    run(common, Question::Values(prefix), filters).await
}

async fn run(Common { asking, days }: Common, question: Question, filters: Filters) -> Result<()> {
    asking
        .ask(question, if days.is_empty() { Windows::Built } else { Windows::Days(days) }, filters)
        .await
}
