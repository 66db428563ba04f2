//! Prints each figure beside its target, as Markdown.

use std::time::Duration;

use sysinfo::{CpuRefreshKind, System};

pub fn start(title: &str) {
    let mut system = System::new().unwrap();
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    system.refresh_memory();
    let cores = system.cpus();
    let gibibytes = system.total_memory() >> 30;
    println!("\n{title}, on {} cores of {} with {gibibytes} GiB\n", cores.len(), cores[0].brand());
    println!("| What | Measured | Target | |\n|---|--:|--:|---|");
}

pub fn at_most(what: &str, figure: f64, target: f64, unit: &str) {
    row(what, figure, unit, &format!("{target} {unit}"), if figure <= target { "met" } else { "missed" });
}

pub fn at_least(what: &str, figure: f64, target: f64, unit: &str) {
    row(what, figure, unit, &format!("{target} {unit}"), if figure >= target { "met" } else { "missed" });
}

pub fn note(what: &str, figure: f64, unit: &str) {
    row(what, figure, unit, "", "");
}

fn row(what: &str, figure: f64, unit: &str, target: &str, verdict: &str) {
    let decimals = if figure < 2.0 { 2 } else { usize::from(figure < 20.0) };
    println!("| {what} | {figure:.decimals$} {unit} | {target} | {verdict} |");
}

pub fn percentile(share: usize, figures: impl IntoIterator<Item = f64>) -> f64 {
    let mut figures: Vec<f64> = figures.into_iter().collect();
    figures.sort_by(f64::total_cmp);
    figures[(figures.len() * share).div_ceil(100) - 1]
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
