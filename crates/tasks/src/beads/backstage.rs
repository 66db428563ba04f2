//! bd's records that are not work: templates, wisps, and those of agents, roles and their mail.
//!
//! A store can have thousands, and mail is private. They can still hold a task, and then they are shown.

use std::sync::Arc;

use foldhash::HashMap;
use forge_model::ids::TaskId;
use forge_model::task::{EdgeKind, Task};

const TYPES: [&str; 3] = ["agent", "role", "message"];

fn is_backstage(task: &Task) -> bool {
    task.flags.template || task.flags.ephemeral || TYPES.contains(&task.kind.as_str())
}

/// The work among `records`, with every other record that has a say in whether some of it is ready.
pub fn work_and_what_holds_it(records: Vec<Arc<Task>>) -> Vec<Arc<Task>> {
    let mut is_kept: Vec<bool> = records.iter().map(|task| !is_backstage(task)).collect();
    if !is_kept.contains(&false) {
        return records;
    }
    let positions: HashMap<&TaskId, usize> = records.iter().map(|task| &task.id).zip(0..).collect();
    let mut children: HashMap<&TaskId, Vec<usize>> = HashMap::default();
    for (position, task) in records.iter().enumerate() {
        task.parents().for_each(|parent| children.entry(parent).or_default().push(position));
    }
    let mut to_follow: Vec<usize> = (0..records.len()).filter(|&position| is_kept[position]).collect();
    while let Some(position) = to_follow.pop() {
        for edge in records[position].edges.iter().filter(|edge| !matches!(edge.kind, EdgeKind::Other(_))) {
            let awaited = if edge.kind == EdgeKind::WaitsFor { children.get(&edge.target) } else { None };
            for &other in positions.get(&edge.target).into_iter().chain(awaited.into_iter().flatten()) {
                if !std::mem::replace(&mut is_kept[other], true) {
                    to_follow.push(other);
                }
            }
        }
    }
    records.into_iter().zip(is_kept).filter_map(|(task, is_kept)| is_kept.then_some(task)).collect()
}
