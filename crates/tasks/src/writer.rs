//! Changes a workspace's tasks, whichever store holds them.

use std::collections::BTreeSet;

use forge_host::blocking;
use forge_host::process::Variables;
use forge_model::TimeZone;
use forge_model::action::{NewTask, Refusal, Step, TaskChange, Verdict};
use forge_model::ids::TaskId;
use forge_model::task::Board;
use forge_model::workspace::{Workspace, Writer};

use crate::beads::arguments::{self, Program};
use crate::beads::series;
use crate::beads::tracker::CommandLine;
use crate::writing::{Changed, Created, NewEpic, Target, turn};
use crate::{Location, cards};

/// Changes one workspace's tasks in one person's name.
#[derive(Debug, Clone)]
pub struct StoreWriter {
    location: Location,
    workspace: Workspace,
    /// What other workspaces have done for its cards.
    provided: BTreeSet<TaskId>,
    /// `None` for cards.
    program: Option<Program>,
    variables: Variables,
    by: String,
}

/// All that is written is shown, since it can become a worker's prompt.
fn card_step(what: &str, written: Vec<String>) -> Step {
    let lines = written.iter().filter(|line| !line.is_empty()).map(|line| format!("\n{line}"));
    Step::Write(format!("{}{}", cards::step(what).text(), lines.collect::<String>()))
}

/// Says each thing once: a reason is given whole below, so the first line leaves it out.
fn card_change_step(id: &TaskId, change: &TaskChange, zone: &TimeZone) -> Step {
    let mut bare = change.clone();
    let written = match &mut bare {
        TaskChange::Edit { to, .. } if to.is_only_a_priority() => Vec::new(),
        TaskChange::Edit { to, .. } => to.lines(),
        TaskChange::Comment { text } => vec![text.clone()],
        TaskChange::Close { reason, .. } | TaskChange::Reopen { reason } if !reason.trim().is_empty() => {
            vec![format!("reason: {}", std::mem::take(reason))]
        }
        _ => Vec::new(),
    };
    card_step(&bare.wording(id.as_str(), zone).to_do, written)
}

impl StoreWriter {
    /// A writer that acts in the name of `by`, unless the workspace cannot be written.
    pub fn new(location: Location, workspace: Workspace, variables: Variables, by: String) -> Option<Self> {
        let program = match workspace.writer {
            Writer::Cards => None,
            Writer::Br => Some(Program::Br),
            Writer::Bd => Some(Program::Bd(series::of(location.beads()))),
            Writer::Undecided | Writer::ReadOnly { .. } => return None,
        };
        Some(Self { location, workspace, provided: BTreeSet::new(), program, variables, by })
    }

    /// Cards are judged again under their lock, but other workspaces are not read again: they are as on this board.
    pub fn knowing(self, board: &Board) -> Self {
        Self { provided: board.set().provided.clone(), ..self }
    }

    /// Exactly what [`Self::change`] will do to one task.
    pub fn steps_to_change(&self, target: &Target, change: &TaskChange, zone: &TimeZone) -> Vec<Step> {
        match self.program {
            Some(program) => {
                let mut calls = arguments::change(program, target, change, &self.by);
                if let Some([take, give_back]) = arguments::borrowing(program, target, change, &self.by) {
                    calls.insert(0, take);
                    calls.push(give_back);
                }
                calls.iter().map(|call| Step::Run(call.shown(program))).collect()
            }
            None => vec![card_change_step(&target.id, change, zone)],
        }
    }

    pub fn steps_to_create(&self, new: &NewTask) -> Vec<Step> {
        let Some(program) = self.program else {
            let more = (new.labels.iter().map(|label| format!("label: {label}")))
                .chain(new.parent.iter().map(|id| format!("parent: {id}")))
                .chain(new.dependencies.iter().map(|id| format!("depends on: {id}")));
            return vec![card_step("Create a card", new.fields.lines().into_iter().chain(more).collect())];
        };
        let calls = [arguments::create(program, new)].into_iter();
        calls
            .chain(arguments::complete(program, &"NEW-ID".into(), new))
            .map(|call| Step::Run(call.shown(program)))
            .collect()
    }

    pub fn steps_to_create_epic(&self, new: &NewEpic) -> Vec<Step> {
        let titles = new.children.iter().map(|child| format!("task: {}", child.task.title()));
        let written: Vec<String> = new.epic.fields.lines().into_iter().chain(titles).collect();
        match self.program {
            Some(program) => vec![Step::Write(format!("Create these with {}\n{}", program.name(), written.join("\n")))],
            None => vec![card_step("Create these cards", written)],
        }
    }

    /// The arguments that are left out of each step, because every command gets them.
    pub fn usual_arguments(&self) -> Option<String> {
        self.program.map(|_| arguments::quoted(&arguments::usual(&self.by)))
    }

    /// In the order given. A refusal gives its times in `zone`.
    pub async fn change(&self, targets: Vec<Target>, change: TaskChange, zone: TimeZone) -> Vec<Changed> {
        let Some(program) = self.program else {
            let ids: Vec<TaskId> = targets.iter().map(|target| target.id.clone()).collect();
            let refuse_all = |refusal: Refusal| ids.iter().map(|id| Changed::now(id, Err(refusal.clone()))).collect();
            return self.with_cards(move |deck| deck.change(&targets, &change, &zone)).await.unwrap_or_else(refuse_all);
        };
        let mut changed = Vec::new();
        for target in &targets {
            // One turn for each task, so that a long selection does not starve other writers.
            let outcome = async {
                let _turn = turn(self.location.beads()).await?;
                self.command_line(program).change(target, &change).await
            };
            changed.push(Changed::now(&target.id, outcome.await.map(|()| Verdict::Go)));
        }
        changed
    }

    pub async fn create(&self, new: NewTask) -> Result<Created, Refusal> {
        let Some(program) = self.program else { return self.with_cards(move |deck| deck.create(&new)).await };
        let _turn = turn(self.location.beads()).await?;
        self.command_line(program).create(&new).await
    }

    /// Gives the epic, and its tasks' ids.
    pub async fn create_epic(&self, new: NewEpic) -> Result<(Created, Vec<TaskId>), Refusal> {
        let Some(program) = self.program else { return self.with_cards(move |deck| deck.create_epic(&new)).await };
        let _turn = turn(self.location.beads()).await?;
        self.command_line(program).create_epic(&new).await
    }

    fn command_line(&self, program: Program) -> CommandLine<'_> {
        CommandLine { program, store: self.location.beads(), variables: &self.variables, by: &self.by }
    }

    async fn with_cards<T: Send + 'static>(
        &self,
        work: impl FnOnce(cards::Editor) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let root = self.location.root().to_owned();
        let name = self.workspace.name.clone();
        let by = self.by.clone();
        let provided = self.provided.clone();
        let turn = turn(&cards::folder_of(&root)).await?;
        blocking(move || work(cards::Editor::open(turn, &root, name, provided, by)?)).await
    }
}

#[cfg(test)]
mod tests {
    use forge_model::action::Fields;

    use super::*;

    #[test]
    fn a_cards_step_says_each_thing_once() {
        let step = |change| card_change_step(&"a".into(), &change, &TimeZone::UTC).text().to_owned();
        let close = |reason: &str| TaskChange::Close { reason: reason.into(), drop: false };
        assert_eq!(step(close("Done\nand tested")), "Close a, in .ringmaster/\nreason: Done\nand tested");
        assert_eq!(step(close("")), "Close a, in .ringmaster/");
        assert_eq!(step(TaskChange::Reopen { reason: "Not yet".into() }), "Reopen a, in .ringmaster/\nreason: Not yet");
        let urgent = Fields { priority: "0".parse().ok(), ..Fields::default() };
        assert_eq!(step(TaskChange::set(urgent)), "Set a to P0, in .ringmaster/");
    }
}
