//! The file for `bd create --graph`, which makes an epic, its tasks and their edges in one transaction.

use std::collections::HashMap;

use forge_model::action::{NewTask, Prose};
use forge_model::ids::TaskId;
use forge_model::task::{BdSeries, Kind};
use serde::{Deserialize, Serialize};

use crate::NewEpic;

const EPIC_KEY: &str = "epic";

#[derive(Serialize)]
pub struct Graph<'a> {
    nodes: Vec<Node<'a>>,
    edges: Vec<Edge>,
}

#[derive(Serialize)]
struct Node<'a> {
    key: String,
    title: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
    description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    acceptance_criteria: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_key: Option<&'static str>,
}

/// The first waits for the second.
#[derive(Serialize)]
struct Edge {
    from_key: String,
    to_key: String,
    #[serde(rename = "type")]
    kind: &'static str,
}

/// What bd answers.
#[derive(Deserialize)]
pub struct Applied {
    ids: HashMap<String, TaskId>,
}

fn task_key(place: usize) -> String {
    format!("task-{place}")
}

fn node<'a>(series: BdSeries, key: String, new: &'a NewTask, parent_key: Option<&'static str>) -> Node<'a> {
    let mut description = new.fields.text(Prose::Description).unwrap_or_default().to_owned();
    let mut acceptance_criteria = new.fields.text(Prose::AcceptanceCriteria);
    // Its graphs have no such field, and a second call would not be part of the transaction.
    if let Some(criteria) = acceptance_criteria.take_if(|_| series == BdSeries::Earlier) {
        description += &format!("\n\n## Acceptance Criteria\n\n{criteria}");
    }
    let kind = new.fields.kind.as_ref().map_or("task", Kind::as_str);
    Node { key, title: new.title(), kind, description, acceptance_criteria, parent_key }
}

impl<'a> Graph<'a> {
    pub fn of(series: BdSeries, new: &'a NewEpic) -> Self {
        let mut nodes = vec![node(series, EPIC_KEY.into(), &new.epic, None)];
        let mut edges = Vec::new();
        for (place, child) in new.children.iter().enumerate() {
            nodes.push(node(series, task_key(place), &child.task, Some(EPIC_KEY)));
            let edge = |&on: &usize| Edge { from_key: task_key(place), to_key: task_key(on), kind: "blocks" };
            edges.extend(child.waits_for.iter().map(edge));
        }
        Self { nodes, edges }
    }
}

impl Applied {
    /// The epic's, and then each task's. `None` if any is missing.
    pub fn ids_of(mut self, new: &NewEpic) -> Option<Vec<TaskId>> {
        let keys = [EPIC_KEY.to_owned()].into_iter().chain((0..new.children.len()).map(task_key));
        keys.map(|key| self.ids.remove(&key)).collect()
    }
}
