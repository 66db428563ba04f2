//! Runs br or bd, and believes only what it reads back: both can exit 0 having done nothing.

use std::path::Path;
use std::time::Duration;

use forge_host::files::MIB;
use forge_host::process::{self, Limits, Output, RunError, Variables};
use forge_model::action::{NewTask, Refusal, TaskChange};
use forge_model::format::some_of;
use forge_model::ids::TaskId;
use forge_model::refuse;
use forge_model::task::BdSeries;
use forge_model::workspace::Tracker;

use super::arguments::{self, Call, Program};
use super::graph::{Applied, Graph};
use super::reply::{self, Shown};
use crate::{Created, NewEpic, Target};

/// br itself waits 30 s for a busy database.
const LIMITS: Limits = Limits { deadline: Duration::from_secs(40), output_bytes: 64 * MIB };

/// Changes one store by calling its tracker.
pub struct CommandLine<'a> {
    pub program: Program,
    pub store: &'a Path,
    pub variables: &'a Variables,
    pub by: &'a str,
}

impl CommandLine<'_> {
    pub async fn change(&self, target: &Target, change: &TaskChange) -> Result<(), Refusal> {
        let id = &target.id;
        let before = self.show(id).await?;
        target.seen.check(&before.task, change, Tracker::Br)?;
        let Some([take, give_back]) = arguments::borrowing(self.program, target, change, self.by) else {
            return self.change_and_check(target, change, &before).await;
        };
        self.must_run(&take, id).await?;
        let outcome = self.change_and_check(target, change, &before).await;
        match (outcome, self.must_run(&give_back, id).await) {
            (outcome, Ok(())) => outcome,
            (Ok(()), Err(cause)) => refuse!("{id} is closed, but is now assigned to {}. {cause}", self.by),
            (Err(refusal), Err(_)) => refuse!("{refusal}. It is now assigned to {}", self.by),
        }
    }

    async fn must_run(&self, call: &Call, id: &TaskId) -> Result<(), Refusal> {
        let output = self.run(call).await.map_err(Refusal::new)?;
        if output.status.success() { Ok(()) } else { Err(self.refusal(&format!("change {id}"), &output)) }
    }

    async fn change_and_check(&self, target: &Target, change: &TaskChange, before: &Shown) -> Result<(), Refusal> {
        let id = &target.id;
        let name = self.program.name();
        let calls = arguments::change(self.program, target, change, self.by);
        let mut interruption = None;
        for (earlier, call) in calls.iter().enumerate() {
            match self.run(call).await {
                Ok(output) if output.status.success() => {}
                Ok(output) if earlier == 0 => return Err(self.refusal(&format!("change {id}"), &output)),
                Ok(output) => {
                    let refusal = self.refusal(&format!("finish changing {id}"), &output);
                    refuse!("{refusal}. It took the first {earlier} of the {} steps", calls.len());
                }
                // One that was killed may have written first.
                Err(cause) => {
                    interruption = Some(cause);
                    break;
                }
            }
        }
        let unknown = |cause| Refusal::new(format_args!("{id} may or may not have changed. {cause}"));
        let after = self.show(id).await.map_err(unknown)?;
        match (took_effect(change, before, &after), interruption) {
            (true, _) => Ok(()),
            (false, Some(cause)) if calls.len() > 1 => refuse!("{id} may have changed in part: {cause}"),
            (false, Some(cause)) => refuse!("{id} has not changed: {cause}"),
            (false, None) if matches!(change, TaskChange::Close { .. }) => {
                refuse!("{name} did not close {id}, and gave no reason; it does that to a task that is blocked")
            }
            (false, None) => refuse!("{name} reported no error, but {id} has not changed"),
        }
    }

    pub async fn create(&self, new: &NewTask) -> Result<Created, Refusal> {
        let name = self.program.name();
        let unknown = |cause: &dyn std::fmt::Display| {
            Refusal::new(format_args!("The task may or may not have been created; look before you try again. {cause}"))
        };
        let output = self.run(&arguments::create(self.program, new)).await.map_err(|cause| unknown(&cause))?;
        if !output.status.success() {
            return Err(self.refusal("create the task", &output));
        }
        let id = reply::issue(&output).ok_or_else(|| unknown(&format!("{name} printed no id")))?.task.id;
        let mut cautions = Vec::new();
        if let Some(call) = arguments::complete(self.program, &id, new) {
            // What it fails to save is named below.
            let failed = self.run(&call).await.ok().filter(|output| !output.status.success());
            cautions.extend(failed.map(|output| self.refusal(&format!("change {id}"), &output).to_string()));
        }
        let task = self.show(&id).await.map_err(|cause| unknown(&cause))?.task;
        let independent =
            new.dependencies.iter().find(|&on| !task.depends_on(on)).map(|on| format!("dependency on {on}"));
        let orphaned =
            new.parent.as_ref().filter(|&parent| task.parents().all(|id| id != parent)).map(|_| "parent".into());
        let unlabelled =
            new.labels.iter().find(|&label| !task.labels.contains(label)).map(|label| format!("label {label}"));
        let lost = [new.fields.first_unsaved(&task), independent, orphaned, unlabelled].into_iter().flatten();
        cautions.extend(lost.map(|what| format!("{name} did not save the {what} of {id} as it was given")));
        Ok(Created { id, cautions })
    }

    pub async fn create_epic(&self, new: &NewEpic) -> Result<(Created, Vec<TaskId>), Refusal> {
        if let Program::Bd(series) = self.program
            && let Some(mut ids) = self.create_graph(series, new).await?
        {
            return Ok((Created { id: ids.remove(0), cautions: Vec::new() }, ids));
        }
        let mut epic = self.create(&new.epic).await?;
        let mut children = Vec::new();
        for child in &new.children {
            match self.create(&child.below(&epic.id, &children)).await {
                Ok(created) => {
                    epic.cautions.extend(created.cautions);
                    children.push(created.id);
                }
                Err(cause) => return Err(self.take_back([vec![epic.id], children].concat(), cause).await),
            }
        }
        Ok((epic, children))
    }

    /// The epic's id, and then its tasks'. `None` if this bd is too old to have graphs.
    async fn create_graph(&self, series: BdSeries, new: &NewEpic) -> Result<Option<Vec<TaskId>>, Refusal> {
        let unknown = |cause: &dyn std::fmt::Display| {
            Refusal::new(format_args!(
                "bd has stored all of the plan or none; storing it again finds out which. {cause}"
            ))
        };
        let unwritten =
            |cause: &dyn std::fmt::Display| Refusal::new(format_args!("The file for bd cannot be written: {cause}"));
        let file = tempfile::NamedTempFile::new().map_err(|cause| unwritten(&cause))?;
        serde_json::to_writer(file.as_file(), &Graph::of(series, new)).map_err(|cause| unwritten(&cause))?;
        let output = self.run(&arguments::create_graph(file.path())).await.map_err(|cause| unknown(&cause))?;
        match output.status.code() {
            Some(0) => {}
            None => return Err(unknown(&"bd was killed")),
            Some(_) if output.stderr.contains("unknown flag: --graph") => return Ok(None),
            Some(_) => return Err(self.refusal("create the epic", &output)),
        }
        let ids = reply::other::<Applied>(&output).and_then(|applied| applied.ids_of(new));
        let ids = ids.ok_or_else(|| unknown(&"bd printed no ids"))?;
        self.show(&ids[0]).await.map_err(|cause| unknown(&cause))?;
        Ok(Some(ids))
    }

    /// For a tracker with no transactions. The last goes first, so that nothing depends on what is deleted.
    async fn take_back(&self, mut made: Vec<TaskId>, cause: Refusal) -> Refusal {
        while let Some(id) = made.last() {
            if self.must_run(&arguments::take_back(self.program, id), id).await.is_err() {
                return Refusal::new(format_args!(
                    "{cause}. It had made {}, which could not be deleted",
                    some_of(&made)
                ));
            }
            made.pop();
        }
        Refusal::new(format_args!("{cause}. What it had made of the plan is deleted again"))
    }

    async fn show(&self, id: &TaskId) -> Result<Shown, Refusal> {
        let name = self.program.name();
        let unreadable = |cause: String| Refusal::new(format_args!("{id} cannot be read with {name}: {cause}"));
        let output = self.run(&arguments::show(id)).await.map_err(|cause| unreadable(cause.to_string()))?;
        match reply::issue(&output) {
            _ if !output.status.success() => Err(unreadable(reply::reason(&output))),
            Some(shown) if shown.task.id == *id => Ok(shown),
            // They complete a partial id, so the id of a deleted issue can stand for another.
            Some(other) => Err(unreadable(format!("it answered with {} instead", other.task.id))),
            None => Err(unreadable("it printed something other than an issue".into())),
        }
    }

    async fn run(&self, call: &Call) -> Result<Output, RunError> {
        let mut command = self.variables.command(self.program.name())?;
        command.args(call.arguments(self.by)).current_dir(self.store.parent().unwrap_or(self.store));
        // Whatever FORGE's own environment points at, this is the store to change.
        command.env("BEADS_DIR", self.store).env_remove("BEADS_DB").env_remove("BD_DB").env_remove("BEADS_JSONL");
        process::run(command.env("RUST_LOG", "error"), LIMITS).await
    }

    fn refusal(&self, deed: &str, output: &Output) -> Refusal {
        Refusal::new(format_args!("{} refused to {deed}: {}", self.program.name(), reply::reason(output)))
    }
}

fn took_effect(change: &TaskChange, before: &Shown, after: &Shown) -> bool {
    match change {
        TaskChange::Edit { to, .. } => to.first_unsaved(&after.task).is_none(),
        TaskChange::Comment { .. } => after.comments > before.comments,
        TaskChange::AddDependency { .. } => change.shows_in(&after.task) || after.edges > before.edges,
        TaskChange::RemoveDependency { on } if !before.task.depends_on(on) && before.edges.is_some() => {
            after.edges < before.edges
        }
        _ => change.shows_in(&after.task),
    }
}
