//! `forge costs`

use forge_engine::{CostListing, CostQuery, Engine, parse_day, parse_zone};
use forge_model::format::{counted, grouped};
use forge_model::live::Topic;
use forge_model::spend::{GroupBy, Totals};
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::Folders;
use crate::output::Column::{Elastic, Number};
use crate::output::{self, Format};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// day, model, worker, bead, epic or workspace
    #[arg(long, default_value_t)]
    by: GroupBy,
    /// The first day to count, such as 2026-03-02 [default: all time]
    #[arg(long, value_name = "DAY", value_parser = parse_day)]
    since: Option<Date>,
    /// The last day to count
    #[arg(long, value_name = "DAY", value_parser = parse_day)]
    until: Option<Date>,
    /// The time zone of the days, such as Europe/Berlin [default: the system's]
    #[arg(long, value_name = "ZONE", value_parser = parse_zone)]
    tz: Option<TimeZone>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(Arguments { by, since, until, tz, format }: Arguments) -> anyhow::Result<()> {
    let query = CostQuery::new(by, since, until, tz.unwrap_or_else(TimeZone::system))?;
    let topics: &[Topic] = if by.goes_by_links() { &Topic::ALL } else { &[Topic::Costs] };
    let engine = Engine::look(Folders::default().options()?, topics).await?;
    let listing = engine.cost_listing(&query).await?;
    engine.close().await;
    Ok(format.print(&listing, &listing.warnings, table)?)
}

fn table(CostListing { report, .. }: &CostListing) -> String {
    let row = |key: &str, totals: &Totals| {
        let [calls, input, output, written, read] = [
            totals.calls,
            totals.input_tokens,
            totals.output_tokens,
            totals.cache_write_tokens,
            totals.cache_read_tokens,
        ]
        .map(grouped);
        [key.into(), calls, input, output, written, read, totals.cost_text()]
    };
    let columns = [
        Elastic(""),
        Number("CALLS"),
        Number("INPUT"),
        Number("OUTPUT"),
        Number("CACHE WRITE"),
        Number("CACHE READ"),
        Number("COST"),
    ];
    let rows = report.rows.iter().map(|found| row(&found.key, &found.totals)).chain([row("total", &report.totals)]);
    let table = output::table(columns, rows);
    match report.totals.unpriced_calls {
        0 => table,
        unpriced => format!(
            "{table}\nThe cost leaves out {} to models with no known price.",
            counted(unpriced as usize, "call")
        ),
    }
}
