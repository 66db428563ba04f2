//! URLs. Every filter and selection has one.

use forge_model::access::PAGE_KEY;
use forge_model::activity::FeedQuery;
use forge_model::graph::{GraphQuery, Scope};
use forge_model::ids::{PlanningId, RunId, TaskKey, ViewName, WorkerId};
use forge_model::live::Pace;
use forge_model::report::ReportQuestion;
use forge_model::settings::Section;
use forge_model::task::{StateFilter, TaskQuery};
use forge_model::views::Arrangement;
use forge_model::worker::{Worker, WorkerState};
use leptos_router::NavigateOptions;
use leptos_router::hooks::{use_location, use_navigate};

use crate::prelude::*;

/// The current URL's query.
#[derive(Clone, Copy)]
struct Search(Lasting<Memo<String>>);

pub fn provide() {
    provide_context(Search(use_location().search.into()));
}

/// The current URL's parameters, decoded.
pub fn use_parameters() -> Memo<Vec<(String, String)>> {
    let Search(search) = expect_context();
    Memo::new(move |_| form_urlencoded::parse(search.read().trim_start_matches('?').as_bytes()).into_owned().collect())
}

/// Where the URL says that a page is. Its rows read this for their links, and come and go.
pub fn use_place<P: Clone + PartialEq + Send + Sync + 'static>(read: fn(&[(String, String)]) -> P) -> Signal<P> {
    let parameters = use_parameters();
    let place = Lasting::from(Memo::new(move |_| read(&parameters.read())));
    Signal::derive(move || place.get())
}

pub fn parameter<'a>(parameters: &'a [(String, String)], wanted: &str) -> Option<&'a str> {
    parameters.iter().find(|(name, value)| name == wanted && !value.is_empty()).map(|(_, value)| value.as_str())
}

pub fn query(parameters: impl IntoIterator<Item = (&'static str, String)>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish()
}

pub fn url(path: &str, parameters: impl IntoIterator<Item = (&'static str, String)>) -> String {
    let query = query(parameters);
    if query.is_empty() { path.into() } else { format!("{path}?{query}") }
}

/// Goes to a URL without scrolling. With `true`, that is not a step for Back.
pub fn use_go() -> Callback<(String, bool)> {
    let navigate = use_navigate();
    Callback::new(move |(url, replace): (String, bool)| {
        navigate(&url, NavigateOptions { replace, scroll: false, ..NavigateOptions::default() });
    })
}

/// A task in one parameter is `WORKSPACE::ID`.
pub fn joined(key: &TaskKey) -> String {
    format!("{}::{}", key.workspace, key.id)
}

pub fn split(text: &str) -> Option<TaskKey> {
    text.split_once("::").map(|(workspace, id)| TaskKey { workspace: workspace.into(), id: id.into() })
}

fn read_keys(parameters: &[(String, String)], wanted: &str) -> Vec<TaskKey> {
    parameters.iter().filter(|(name, _)| name == wanted).filter_map(|(_, value)| split(value)).collect()
}

fn write_keys<'a>(name: &'static str, keys: &'a [TaskKey]) -> impl Iterator<Item = (&'static str, String)> + 'a {
    keys.iter().map(move |key| (name, joined(key)))
}

fn read_open(parameters: &[(String, String)]) -> Option<TaskKey> {
    let (workspace, id) = parameter(parameters, "in").zip(parameter(parameters, "task"))?;
    Some(TaskKey { workspace: workspace.into(), id: id.into() })
}

fn write_open(open: Option<&TaskKey>) -> impl Iterator<Item = (&'static str, String)> {
    open.into_iter().flat_map(|key| [("in", key.workspace.to_string()), ("task", key.id.to_string())])
}

/// What the Tasks page shows.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TasksPlace {
    pub query: TaskQuery,
    pub arrangement: Arrangement,
    /// The parents that are folded in the tree.
    pub folded: Vec<TaskKey>,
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
        let arrangement = parameter(parameters, "view").and_then(|word| forge_model::parse_word(word, "a view").ok());
        Self {
            query,
            arrangement: arrangement.unwrap_or_default(),
            folded: read_keys(parameters, "fold"),
            open: read_open(parameters),
        }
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

    pub fn arranged(self, arrangement: Arrangement) -> Self {
        Self { arrangement, folded: Vec::new(), ..self.filtered(|_| {}) }
    }

    pub fn toggling(mut self, parent: &TaskKey) -> Self {
        if self.folded.extract_if(.., |folded| folded == parent).count() == 0 {
            self.folded.push(parent.clone());
        }
        self
    }

    pub fn url(&self) -> String {
        let view = (self.arrangement != Arrangement::default()).then(|| ("view", self.arrangement.to_string()));
        let parameters = view.into_iter().chain(self.query.parameters()).chain(write_keys("fold", &self.folded));
        url("/tasks", parameters.chain(write_open(self.open.as_ref())))
    }
}

/// What the Graph page shows.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct GraphPlace {
    pub query: GraphQuery,
    pub open: Option<TaskKey>,
}

impl GraphPlace {
    pub fn read(parameters: &[(String, String)]) -> Self {
        let given = |name| parameter(parameters, name);
        let scope = (given("around").and_then(split).map(Scope::Around))
            .or_else(|| given("epic").and_then(split).map(Scope::Epic))
            .or_else(|| given("workspace").map(|name| Scope::Workspace(name.into())));
        let query = GraphQuery {
            scope: scope.unwrap_or_default(),
            with_done: given("done").is_some(),
            folded: read_keys(parameters, "fold"),
            unfolded: read_keys(parameters, "unfold"),
            search: given("search").unwrap_or_default().into(),
        };
        Self { query, open: read_open(parameters) }
    }

    pub fn scoped(self, scope: Scope) -> Self {
        Self { query: GraphQuery { scope, folded: Vec::new(), unfolded: Vec::new(), ..self.query }, ..self }
    }

    pub fn opening(self, open: Option<TaskKey>) -> Self {
        Self { open, ..self }
    }

    pub fn folding(mut self, epic: &TaskKey, is_folded: bool) -> Self {
        let GraphQuery { folded, unfolded, .. } = &mut self.query;
        let (add_to, take_from) = if is_folded { (folded, unfolded) } else { (unfolded, folded) };
        take_from.retain(|known| known != epic);
        if !add_to.contains(epic) {
            add_to.push(epic.clone());
        }
        self
    }

    pub fn url(&self) -> String {
        let query = &self.query;
        let scope = match &query.scope {
            Scope::Everything => None,
            Scope::Workspace(name) => Some(("workspace", name.to_string())),
            Scope::Epic(epic) => Some(("epic", joined(epic))),
            Scope::Around(task) => Some(("around", joined(task))),
        };
        let search = (!query.search.is_empty()).then(|| ("search", query.search.clone()));
        let single = [scope, query.with_done.then(|| ("done", "1".into())), search].into_iter().flatten();
        let folds = write_keys("fold", &query.folded).chain(write_keys("unfold", &query.unfolded));
        url("/graph", single.chain(folds).chain(write_open(self.open.as_ref())))
    }
}

/// What the Workers page shows.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct WorkersPlace {
    pub state: Option<WorkerState>,
    /// A host, a group of pods or `local`.
    pub host: Option<String>,
    pub open: Option<WorkerId>,
}

impl WorkersPlace {
    pub fn read(parameters: &[(String, String)]) -> Self {
        let state = parameter(parameters, "state").and_then(|word| forge_model::parse_word(word, "a state").ok());
        let host = parameter(parameters, "host").map(Into::into);
        Self { state, host, open: parameter(parameters, "worker").map(Into::into) }
    }

    pub fn shows(&self, worker: &Worker) -> bool {
        self.state.is_none_or(|state| worker.state == state)
            && self.host.as_ref().is_none_or(|host| worker.host.is_meant_by(host))
    }

    pub fn of(worker: WorkerId) -> Self {
        Self::default().opening(Some(worker))
    }

    pub fn opening(self, open: Option<WorkerId>) -> Self {
        Self { open, ..self }
    }

    pub fn filters(&self) -> Vec<(&'static str, String)> {
        let host = self.host.clone().map(|name| ("host", name));
        self.state.map(|state| ("state", state.to_string())).into_iter().chain(host).collect()
    }

    pub fn url(&self) -> String {
        let open = self.open.as_ref().map(|id| ("worker", id.to_string()));
        url("/workers", self.filters().into_iter().chain(open))
    }
}

/// What the Report page shows.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ReportPlace(pub ReportQuestion);

impl ReportPlace {
    pub fn read(parameters: &[(String, String)]) -> Self {
        let given = |name| parameter(parameters, name).map(String::from);
        let workspace = given("workspace").map(Into::into);
        Self(ReportQuestion { since: given("since"), until: given("until"), workspace, zone: given("tz") })
    }

    /// Up to now. With `None` it is of the last seven days.
    pub fn since(self, since: Option<String>) -> Self {
        Self(ReportQuestion { since, until: None, ..self.0 })
    }

    pub fn parameters(&self) -> impl Iterator<Item = (&'static str, String)> {
        let ReportQuestion { since, until, workspace, zone } = self.0.clone();
        let all =
            [("since", since), ("until", until), ("workspace", workspace.map(|name| name.to_string())), ("tz", zone)];
        all.into_iter().filter_map(|(name, value)| Some((name, value?)))
    }

    pub fn url(&self) -> String {
        url("/report", self.parameters())
    }

    /// The API's address for all of what is shown.
    pub fn export(self, zone: String, format: &str) -> String {
        let place = Self(ReportQuestion { zone: Some(zone), ..self.0 });
        url("/api/v1/report", place.parameters().chain([("format", format.into())]))
    }
}

pub fn run(id: &RunId) -> String {
    url("/runs", [("run", id.to_string())])
}

pub fn view(name: &ViewName) -> String {
    format!(
        "/views/{}",
        String::from_iter(form_urlencoded::byte_serialize(name.as_str().as_bytes())).replace('+', "%20")
    )
}

pub fn settings(section: Section) -> String {
    url("/settings", (section != Section::default()).then(|| ("section", section.to_string())))
}

pub fn planning(id: &PlanningId) -> String {
    url("/plan", [("plan", id.to_string())])
}

/// The form that has an agent fill a task in.
pub fn enriching(task: &TaskKey) -> String {
    url("/plan", [("task", joined(task))])
}

pub fn logs(query: &FeedQuery) -> String {
    url("/logs", query.parameters())
}

pub fn events(screen: Option<WorkerId>, pace: Pace) -> String {
    let always = [("chat", "1".into()), ("pace", pace.to_string()), (PAGE_KEY, crate::page_key::stored())];
    url("/api/v1/events", screen.map(|id| ("screen", id.to_string())).into_iter().chain(always))
}
