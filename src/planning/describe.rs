//! A proposal, and a planner's progress, for people.

use forge_model::format::{counted, shorten};
use forge_model::planning::{Breakdown, Enrichment, Planning, Proposal, TaskTexts};
use forge_tasks::join_criteria;

const STEP_LENGTH: usize = 100;

/// Remembers what has been shown of a planner's work.
#[derive(Default)]
pub struct Progress {
    has_begun: bool,
    steps: Vec<(u32, String)>,
}

impl Progress {
    pub fn news(&mut self, planning: &Planning) -> Vec<String> {
        let mut lines = Vec::new();
        if !std::mem::replace(&mut self.has_begun, true) {
            let cap = planning.settings.budget_usd;
            lines.push(format!("At work on {}, for at most {cap}. Ctrl-C stops it", planning.id));
        }
        for step in &planning.steps {
            let name = (planning.rounds, step.id.clone());
            if let Some(tool) = step.tool.as_ref().filter(|_| !self.steps.contains(&name)) {
                lines.push(format!("{tool} {}", shorten(&step.text, STEP_LENGTH)));
                self.steps.push(name);
            }
        }
        lines
    }
}

pub fn proposal(planning: &Planning) -> Vec<String> {
    let mut lines = match &planning.proposal {
        Some(Proposal::Breakdown(breakdown)) => epic_and_tasks(breakdown),
        Some(Proposal::Enrichment(enrichment)) => change(&planning.before.clone().unwrap_or_default(), enrichment),
        None => Vec::new(),
    };
    lines.push(String::new());
    if planning.totals.calls > 0 {
        lines.push(format!("Planning has cost {}", planning.totals.cost_text()));
    }
    lines
}

fn marked(mark: &str, text: &str) -> Vec<String> {
    text.trim().lines().map(|line| format!("{mark}{}", line.replace('\t', "    ")).trim_end().into()).collect()
}

fn epic_and_tasks(breakdown: &Breakdown) -> Vec<String> {
    let epic = &breakdown.epic;
    let mut lines = vec![epic.title.clone()];
    lines.extend(marked("  ", &epic.description));
    lines.extend([String::new(), "Acceptance criteria".into()]);
    lines.extend(epic.acceptance_criteria.iter().map(|criterion| format!("  - {criterion}")));
    lines.extend([String::new(), counted(breakdown.tasks.len(), "task")]);
    for place in breakdown.in_working_order() {
        let task = &breakdown.tasks[place];
        let blockers: Vec<&str> = task.depends_on.iter().map(|key| key.0.as_str()).collect();
        let after = if blockers.is_empty() { String::new() } else { format!("  (after {})", blockers.join(", ")) };
        lines.push(format!("  {}: {}{after}", task.key.0, task.title));
        lines.extend(marked("      ", &task.description));
        lines.extend(task.acceptance_criteria.iter().map(|criterion| format!("      - {criterion}")));
    }
    lines
}

fn change(before: &TaskTexts, enrichment: &Enrichment) -> Vec<String> {
    let mut lines = vec![before.title.clone()];
    let texts = [
        ("Description", &before.description, enrichment.whole_description()),
        ("Acceptance criteria", &before.acceptance_criteria, join_criteria(&enrichment.acceptance_criteria)),
    ];
    for (name, old, new) in texts {
        lines.extend([String::new(), name.into()]);
        if old.trim() == new.trim() {
            lines.extend(marked("  ", old));
        } else {
            lines.extend(marked("- ", old).into_iter().chain(marked("+ ", &new)));
        }
    }
    lines
}
