//! URLs. Every filter and selection has one.

use forge_model::ids::TaskKey;
use forge_model::task::{StateFilter, TaskQuery};
use forge_model::worker::WorkerState;
use leptos::prelude::*;
use leptos_router::hooks::use_location;

/// The current URL's parameters, decoded.
pub fn use_parameters() -> Memo<Vec<(String, String)>> {
    let search = use_location().search;
    Memo::new(move |_| form_urlencoded::parse(search.read().trim_start_matches('?').as_bytes()).into_owned().collect())
}

pub fn parameter<'a>(parameters: &'a [(String, String)], wanted: &str) -> Option<&'a str> {
    parameters.iter().find(|(name, value)| name == wanted && !value.is_empty()).map(|(_, value)| value.as_str())
}

fn url(path: &str, parameters: impl IntoIterator<Item = (&'static str, String)>) -> String {
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
    if query.is_empty() { path.into() } else { format!("{path}?{query}") }
}

/// What the Tasks page shows.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TasksPlace {
    pub query: TaskQuery,
    /// The task whose detail is open.
    pub open: Option<TaskKey>,
}

impl TasksPlace {
    pub fn read(parameters: &[(String, String)]) -> Self {
        let mut query = TaskQuery::default();
        for (name, value) in parameters {
            // A mistyped parameter is left at its default, which the filters then show.
            let _ = query.set(name, value);
        }
        let open = parameter(parameters, "in").zip(parameter(parameters, "task"));
        Self { query, open: open.map(|(workspace, id)| TaskKey { workspace: workspace.into(), id: id.into() }) }
    }

    pub fn in_state(state: StateFilter) -> Self {
        Self::default().filtered(|query| query.state = state)
    }

    /// The same place with another query, on its first page.
    pub fn filtered(mut self, change: impl FnOnce(&mut TaskQuery)) -> Self {
        self.query.offset = 0;
        change(&mut self.query);
        self
    }

    pub fn opening(self, open: Option<TaskKey>) -> Self {
        Self { open, ..self }
    }

    pub fn url(&self) -> String {
        let open = self.open.iter().flat_map(|key| [("in", key.workspace.to_string()), ("task", key.id.to_string())]);
        url("/tasks", self.query.parameters().into_iter().chain(open))
    }
}

pub fn workers(state: Option<WorkerState>) -> String {
    url("/workers", state.map(|state| ("state", state.to_string())))
}
