//! Who is in the demo.

use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Project {
    /// Cards, so that every button works.
    Storefront,
    /// Beads with no tracker installed, and so read-only.
    Payments,
    /// Beads too, on the other machine.
    Search,
}

impl Project {
    /// The root of the machine that has it, given the demo's own.
    pub fn machine(self, root: &Path) -> PathBuf {
        if self == Self::Search { super::host::root(root) } else { root.into() }
    }

    /// `root` is its machine's.
    pub fn folder(self, root: &Path) -> PathBuf {
        super::scratch::projects(root).join(match self {
            Self::Storefront => "storefront",
            Self::Payments => "payments",
            Self::Search => "search",
        })
    }

    /// Its first tasks, and the titles of those that turn up later.
    pub fn backlog(self) -> &'static str {
        match self {
            Self::Storefront => include_str!("storefront.json"),
            Self::Payments => include_str!("payments.json"),
            Self::Search => include_str!("search.json"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Habit {
    Steady,
    /// Stops at a permission prompt in each task.
    Asks,
    /// Ends its turn with a question in its first task, and waits for the reply.
    Wonders,
    /// Sits idle before each task, unless someone assigns it one.
    Dawdles,
    /// Exits in its first task, leaving that claimed.
    Crashes,
}

#[derive(Debug)]
pub struct Part {
    pub name: &'static str,
    pub program: &'static str,
    pub model: &'static str,
    pub project: Project,
    pub habit: Habit,
}

impl Part {
    /// Claude Code's folder for its account, in the home folder.
    pub fn account(&self) -> &'static str {
        if matches!(self.name, "sonnet-bravo" | "opus-foxtrot") { ".claude-work" } else { ".claude" }
    }
}

const fn part(name: &'static str, program: &'static str, model: &'static str, project: Project, habit: Habit) -> Part {
    Part { name, program, model, project, habit }
}

/// A worker that a visitor has started. It has a process to itself, so its part is never freed.
pub fn extra(name: &str, model: &str, folder: &Path) -> &'static Part {
    let is_in = |project: &str| folder.iter().any(|part| part.to_string_lossy().starts_with(project));
    let by_folder = [("payments", Project::Payments), ("search", Project::Search)];
    let project = by_folder.into_iter().find(|(name, _)| is_in(name)).map_or(Project::Storefront, |(_, found)| found);
    Box::leak(part(name.to_owned().leak(), "claude", model.to_owned().leak(), project, Habit::Dawdles).into())
}

pub const CAST: [Part; 10] = [
    part("opus-alpha", "claude", "claude-opus-5-6", Project::Storefront, Habit::Steady),
    part("sonnet-bravo", "claude", "claude-sonnet-5-6", Project::Payments, Habit::Asks),
    part("sonnet-charlie", "claude", "claude-sonnet-5-6", Project::Storefront, Habit::Steady),
    part("haiku-delta", "claude", "claude-haiku-5-5", Project::Storefront, Habit::Dawdles),
    part("glm-echo", "claude", "glm-4.7", Project::Payments, Habit::Wonders),
    part("opus-foxtrot", "claude", "claude-opus-5-6", Project::Payments, Habit::Steady),
    part("codex-golf", "codex", "gpt-6.1-sol", Project::Storefront, Habit::Steady),
    part("opencode-hotel", "opencode", "glm-4.7", Project::Payments, Habit::Crashes),
    part("sonnet-juliet", "claude", "claude-sonnet-5-6", Project::Search, Habit::Steady),
    part("haiku-kilo", "claude", "claude-haiku-5-5", Project::Search, Habit::Steady),
];
