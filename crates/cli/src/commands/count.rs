use anyhow::Result;
use clap::ArgGroup;
use sparse_index_core::{
    Day,
    query::{Question, Windows},
};

use super::asking::{Asking, Filters};

#[derive(clap::Args)]
#[command(group(ArgGroup::new("window").required(true)))]
pub struct Args {
    #[command(flatten)]
    asking: Asking,
    /// Window lengths, such as 1,7,30; 1 is the last day alone
    #[arg(long, group = "window", value_delimiter = ',')]
    days: Vec<i64>,
    /// The window's first day, in place of --days
    #[arg(long, group = "window", value_name = "DATE")]
    since: Option<Day>,
    #[command(flatten)]
    filters: Filters,
}

pub async fn run(Args { asking, days, since, filters }: Args) -> Result<()> {
    let windows = since.map_or(Windows::Days(days), Windows::Since);
    asking.ask(Question::Count, windows, filters).await
}
