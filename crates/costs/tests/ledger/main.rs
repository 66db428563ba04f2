//! Imports real files into a real database.

#![expect(clippy::unwrap_used, reason = "a failure in a helper is the failure of a test")]

mod agents;
mod following;
mod gateways;
mod properties;
mod recorded;
mod samples;
mod serving;
mod subagents;
mod terminal_app;
mod upgrade;

use std::path::Path;

use forge_agents::{Homes, Program, programs};
use forge_costs::{Attribution, CostQuery, Ledger, Prices, Reporter, Root, parse_zone};
use forge_model::spend::usage::Owner;
use forge_model::spend::{CostReport, CostRow, GroupBy, Totals};
use forge_model::worker::Agent;
use forge_store::Store;
use forge_testkit::Scratch;

const NOON: &str = "2026-10-01T12:00:00Z";

/// A stand-in for the tasks: `a.1` is in the epic `a`, and each folder is a workspace.
struct Simple;

impl Attribution for Simple {
    fn account(&self, _: Agent, home: &Path) -> String {
        home.file_name().unwrap().display().to_string()
    }

    fn epic(&self, owner: &Owner) -> Option<String> {
        Some(owner.bead.as_ref()?.as_str().split_once('.')?.0.into())
    }

    fn is_under(&self, owner: &Owner, task: &str) -> bool {
        owner.bead.as_ref().is_some_and(|bead| bead.as_str().starts_with(task))
    }

    fn labels(&self, _: &Owner) -> Vec<String> {
        Vec::new()
    }

    fn home(&self, _: &Owner) -> Option<String> {
        None
    }

    fn is_also_outside(&self, _: &str, _: &str) -> bool {
        false
    }

    fn workspace(&self, folder: &Path) -> String {
        folder.display().to_string()
    }
}

fn store(scratch: &Scratch) -> Store {
    Store::at(scratch.path("forge.db"))
}

fn ledger(scratch: &Scratch) -> Ledger {
    let home = |(agent, program): (_, &dyn Program)| (agent, scratch.path(program.command_line().command));
    let homes = Homes(programs::all().map(home).collect());
    Ledger::new(store(scratch), Root::all(&homes, &scratch.path("forge")), Default::default())
}

/// Imports as a newly started FORGE would, and gives the ledger's warnings.
async fn import(scratch: &Scratch) -> Vec<String> {
    let mut ledger = ledger(scratch);
    ledger.import_all().await.unwrap();
    forge_costs::history::settle(&store(scratch), &Default::default(), &Default::default(), 0).await.unwrap();
    ledger.warnings().iter().map(|warning| format!("{}: {}", warning.line.unwrap_or(0), warning.message)).collect()
}

fn reporter(scratch: &Scratch) -> Reporter {
    Reporter::new(store(scratch), Prices::built_in().clone().into())
}

fn all_time(by: GroupBy) -> CostQuery {
    CostQuery::new(by, None, None, parse_zone("UTC").unwrap()).unwrap()
}

async fn report(scratch: &Scratch, by: GroupBy) -> CostReport {
    reporter(scratch).report(&all_time(by), &Simple).await.unwrap()
}

async fn totals(scratch: &Scratch) -> Totals {
    import(scratch).await;
    report(scratch, GroupBy::Day).await.totals
}

/// Calls, input, output, cache writes and cache reads.
fn counts(totals: Totals) -> [u64; 5] {
    [totals.calls, totals.input_tokens, totals.output_tokens, totals.cache_write_tokens, totals.cache_read_tokens]
}

/// Each row's key, calls and dollars, in order of key.
async fn rows(scratch: &Scratch, by: GroupBy) -> Vec<String> {
    import(scratch).await;
    let describe = |row: CostRow| format!("{} {} {}", row.key, row.totals.calls, f64::from(row.totals.cost_usd));
    let mut rows: Vec<String> = report(scratch, by).await.rows.into_iter().map(describe).collect();
    rows.sort();
    rows
}
