//! The forms that correct a proposal, or send it back to its planner.

use forge_model::action::Action;
use forge_model::ids::PlanningId;
use forge_model::planning::{Edit, Enrichment, PlanningOrder, Proposal, ProposedEpic, ProposedTask, TaskLabel};

use super::inputs::Values;
use crate::prelude::*;
use crate::ui::Field;

const CRITERIA: &str = "Acceptance criteria, one a line";

/// A form about one revision of a proposal.
#[derive(Debug, Clone, PartialEq)]
pub struct PlanningForm {
    pub planning: PlanningId,
    pub revision: u32,
    pub part: ProposalPart,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ProposalPart {
    Epic(ProposedEpic),
    /// One with no title is new. `others` are the keys and titles of those that it could wait for.
    Task {
        task: ProposedTask,
        others: Vec<(TaskLabel, String)>,
    },
    Enrichment(Enrichment),
    Note,
}

impl PlanningForm {
    pub(super) fn wording(&self) -> (String, &'static str) {
        let (title, verb) = match &self.part {
            ProposalPart::Epic(_) => ("Edit the epic", "Save"),
            ProposalPart::Task { task, .. } if task.title.is_empty() => ("Add a task", "Add"),
            ProposalPart::Task { .. } => ("Edit the task", "Save"),
            ProposalPart::Enrichment(_) => ("Edit the proposal", "Save"),
            ProposalPart::Note => ("Send it back to the planner", "Send back"),
        };
        (title.into(), verb)
    }

    /// Tells what is typed in it from what is typed in any other.
    pub(super) fn subject(&self) -> String {
        let key = if let ProposalPart::Task { task, .. } = &self.part { task.key.0.as_str() } else { "" };
        format!("{} {key} in {}", self.wording().0, self.planning)
    }

    pub(super) fn fields(&self) -> AnyView {
        match &self.part {
            ProposalPart::Epic(epic) => texts(Some(&epic.title), &epic.description, &epic.acceptance_criteria),
            ProposalPart::Task { task, others } => {
                let texts = texts(Some(&task.title), &task.description, &task.acceptance_criteria);
                view! { {texts} {(!others.is_empty()).then(|| blockers(task, others))} }.into_any()
            }
            ProposalPart::Enrichment(Enrichment { description, acceptance_criteria, files }) => {
                view! { {texts(None, description, acceptance_criteria)} {area("Files that matter, one a line", "files", 3, files.join("\n"))} }.into_any()
            }
            ProposalPart::Note => view! {
                {area("What should change", "note", 5, String::new())}
                <p class="muted">"The planner gets this with the proposal as it stands, your edits included."</p>
            }
            .into_any(),
        }
    }

    pub(super) fn action(&self, value: Values<'_>) -> Action {
        let title = value("title").trim().to_owned();
        let description = value("description").trim().replace("\r\n", "\n");
        let acceptance_criteria = lines(&value("criteria"));
        let edit = match &self.part {
            ProposalPart::Epic(_) => Edit::Epic(ProposedEpic { title, description, acceptance_criteria }),
            ProposalPart::Task { task, others } => {
                let ticked =
                    others.iter().enumerate().filter(|(place, _)| !value(&format!("after-{place}")).is_empty());
                let depends_on = ticked.map(|(_, (key, _))| key.clone()).collect();
                Edit::Task(ProposedTask { key: task.key.clone(), title, description, acceptance_criteria, depends_on })
            }
            ProposalPart::Enrichment(_) => {
                let files = lines(&value("files"));
                Edit::Whole(Proposal::Enrichment(Enrichment { description, acceptance_criteria, files }))
            }
            ProposalPart::Note => return self.order(PlanningOrder::SendBack { note: value("note") }),
        };
        self.order(PlanningOrder::Edit { revision: self.revision, edit: Box::new(edit) })
    }

    fn order(&self, order: PlanningOrder) -> Action {
        Action::DirectPlanning { planning: self.planning.clone(), order }
    }
}

fn lines(text: &str) -> Vec<String> {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).map(Into::into).collect()
}

fn area(label: &'static str, name: &'static str, rows: u8, text: String) -> AnyView {
    view! { <Field label><textarea name=name rows=rows prop:value=text></textarea></Field> }.into_any()
}

fn texts(title: Option<&String>, description: &str, criteria: &[String]) -> AnyView {
    let title = title.cloned().map(
        |title| view! { <Field label="Title"><input name="title" required autocomplete="off" value=title /></Field> },
    );
    view! { {title} {area("Description", "description", 7, description.into())} {area(CRITERIA, "criteria", 3, criteria.join("\n"))} }.into_any()
}

fn blockers(task: &ProposedTask, others: &[(TaskLabel, String)]) -> AnyView {
    let choice = |(place, (key, title)): (usize, &(TaskLabel, String))| {
        let is_ticked = task.depends_on.contains(key);
        view! {
            <label class="check">
                <input type="checkbox" name=format!("after-{place}") checked=is_ticked />
                <span class="id">{key.0.clone()}</span> " " <span>{title.clone()}</span>
            </label>
        }
    };
    view! { <fieldset class="blockers"><legend>"Waits for"</legend> {others.iter().enumerate().map(choice).collect_view()}</fieldset> }.into_any()
}
