//! The command lines of br and bd.
//!
//! A person's text is always the value in one `--flag=value`, or comes after `--`, so it is never taken for a flag.

use std::path::Path;

use forge_model::action::{Fields, NewTask, Prose, TaskChange};
use forge_model::ids::TaskId;
use forge_model::task::{BdSeries, DROPPED_AFTER, Status};

use crate::Target;

/// Which tracker's command line to call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Program {
    Br,
    Bd(BdSeries),
}

impl Program {
    pub fn name(self) -> &'static str {
        match self {
            Self::Br => "br",
            Self::Bd(_) => "bd",
        }
    }

    /// Whether it refuses to take a bead from its holder, unless the call names that holder.
    fn guards_claims(self) -> bool {
        self == Self::Bd(BdSeries::Current)
    }
}

/// The arguments of one call of a tracker.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Call {
    leading: Vec<String>,
    /// What comes after `--`.
    texts: Vec<String>,
}

impl Call {
    fn new<const N: usize>(words: [&str; N]) -> Self {
        Self { leading: words.map(Into::into).into(), texts: Vec::new() }
    }

    fn flag(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.leading.push(format!("--{name}={value}"));
        self
    }

    fn flag_if(self, name: &str, value: Option<impl std::fmt::Display>) -> Self {
        value.into_iter().fold(self, |call, value| call.flag(name, value))
    }

    fn texts(self, id: &str, text: &str) -> Self {
        Self { texts: vec!["--".into(), id.into(), text.into()], ..self }
    }

    fn fields(self, program: Program, fields: &Fields) -> Self {
        let prose_flag = |prose| match (prose, program) {
            (Prose::Description, _) => Some("description"),
            (Prose::Design, _) => Some("design"),
            (Prose::AcceptanceCriteria, Program::Br) => Some("acceptance-criteria"),
            (Prose::AcceptanceCriteria, Program::Bd(_)) => Some("acceptance"),
            (Prose::Notes, _) => Some("notes"),
            (Prose::Context, _) => None,
        };
        let texts = fields.prose.iter().filter_map(|(prose, text)| Some((prose_flag(*prose)?, text)));
        texts
            .fold(self.flag_if("title", fields.title.as_deref().map(str::trim)), |call, (name, text)| {
                call.flag(name, text)
            })
            .flag_if("type", fields.kind.as_ref())
            .flag_if("priority", fields.priority.map(|priority| priority.number()))
    }

    pub fn arguments(&self, by: &str) -> Vec<String> {
        [&self.leading[..], &usual(by), &self.texts].concat()
    }

    /// As a person would type it, without the usual arguments.
    pub fn shown(&self, program: Program) -> String {
        format!("{} {}", program.name(), quoted(&[&self.leading[..], &self.texts].concat()))
    }
}

pub fn usual(by: &str) -> [String; 2] {
    ["--json".into(), format!("--actor={by}")]
}

/// For reading only: no shell ever runs it.
pub fn quoted(arguments: &[String]) -> String {
    let quote = |text: &str| shlex::Quoter::new().allow_nul(true).quote(text).unwrap_or_default().into_owned();
    let is_flag = |name: &str| name.starts_with("--") && name.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    let word = |argument: &String| match argument.split_once('=').filter(|(name, _)| is_flag(name)) {
        Some((_, "")) => argument.clone(),
        Some((name, value)) => format!("{name}={}", quote(value)),
        None => quote(argument),
    };
    arguments.iter().map(word).collect::<Vec<_>>().join(" ")
}

pub fn show(id: &TaskId) -> Call {
    Call::new(["show", id.as_str()])
}

pub fn create(program: Program, new: &NewTask) -> Call {
    let mut fields = new.fields.clone();
    fields.prose.retain(|(prose, _)| *prose == Prose::Description);
    let joined = |items: Vec<String>| (!items.is_empty()).then(|| items.join(","));
    // To bd, `blocks:ID` means that the new issue blocks that one.
    let edge = |on: &TaskId| if program == Program::Br { format!("blocks:{on}") } else { on.to_string() };
    Call::new(["create"])
        .fields(program, &fields)
        .flag_if("labels", joined(new.labels.clone()))
        .flag_if("parent", new.parent.as_ref())
        .flag_if("deps", joined(new.dependencies.iter().map(edge).collect()))
}

pub fn create_graph(file: &Path) -> Call {
    Call::new(["create"]).flag("graph", file.display())
}

/// For a bead that FORGE has just made. Without the flag, bd only says what it would delete.
pub fn take_back(program: Program, id: &TaskId) -> Call {
    if program == Program::Br {
        Call::new(["delete", id.as_str()])
    } else {
        Call::new(["delete", id.as_str(), "--force"])
    }
}

/// Gives a new issue the texts that br's `create` has no flags for.
pub fn complete(program: Program, id: &TaskId, new: &NewTask) -> Option<Call> {
    let prose: Vec<_> = new.fields.prose.iter().filter(|(prose, _)| *prose != Prose::Description).cloned().collect();
    (!prose.is_empty())
        .then(|| Call::new(["update", id.as_str()]).fields(program, &Fields { prose, ..Fields::default() }))
}

/// One call, or one for each label.
pub fn change(program: Program, target: &Target, change: &TaskChange, by: &str) -> Vec<Call> {
    let id = target.id.as_str();
    let status = &target.seen.status;
    let update = Call::new(["update", id]);
    let given = |reason: &String| (!reason.trim().is_empty()).then(|| reason.clone());
    let guard = program.guards_claims().then(|| target.seen.assignee.as_deref().unwrap_or_default());
    let each =
        |verb, labels: &[String]| labels.iter().map(|label| Call::new(["label", verb]).texts(id, label)).collect();
    let call = match change {
        TaskChange::Edit { to, .. } => update.fields(program, to),
        TaskChange::Assign { worker } => {
            update.flag("assignee", worker).flag("status", Status::InProgress).flag_if("if-assignee", guard)
        }
        TaskChange::Release => update.flag("status", Status::Open).flag("assignee", "").flag_if("if-assignee", guard),
        TaskChange::Close { reason, drop: true } => {
            let reason = format!("{DROPPED_AFTER}a person gave it up. {reason}");
            Call::new(["close", id]).flag_if("reason", given(&reason))
        }
        TaskChange::Close { reason, .. } => Call::new(["close", id]).flag_if("reason", given(reason)),
        TaskChange::Reopen { reason } => Call::new(["reopen", id]).flag_if("reason", given(reason)),
        TaskChange::Move { to } => update.flag("status", to),
        TaskChange::Defer { until: None } => Call::new(["defer", id]),
        // Only an open issue returns by itself, and bd would mark it deferred.
        TaskChange::Defer { until: Some(until) } => update
            .flag("defer", format_args!("{until:.0}"))
            .flag_if("status", (program != Program::Br || *status != Status::Open).then_some(Status::Open)),
        TaskChange::Undefer if *status == Status::Deferred => Call::new(["undefer", id]),
        TaskChange::Undefer => update.flag("defer", ""),
        TaskChange::Comment { text } => Call::new(["comments", "add"]).flag("author", by).texts(id, text),
        TaskChange::AddLabels { labels } => return each("add", labels),
        TaskChange::RemoveLabels { labels } => return each("remove", labels),
        TaskChange::AddDependency { on } => Call::new(["dep", "add", id, on.as_str()]).flag("type", "blocks"),
        TaskChange::RemoveDependency { on } => Call::new(["dep", "remove", id, on.as_str()]),
    };
    vec![call]
}

/// The calls before and after a change that only the holder may make: one takes the bead, and one gives it back.
///
/// `close --force` would do in one call, but it also overrides blockers and gates.
pub fn borrowing(program: Program, target: &Target, change: &TaskChange, by: &str) -> Option<[Call; 2]> {
    let needs_the_claim = program.guards_claims() && matches!(change, TaskChange::Close { .. });
    let holder = target.seen.assignee.as_deref().filter(|&holder| needs_the_claim && holder != by)?;
    let hand = |from, to| Call::new(["update", target.id.as_str()]).flag("assignee", to).flag("if-assignee", from);
    Some([hand(holder, by), hand(by, holder)])
}

#[cfg(test)]
mod tests;
