//! Asks a cluster which pods match.

use std::time::Duration;

use forge_host::files::MIB;
use forge_host::process::{self, Limits, Variables};
use forge_settings::Pods;
use serde::Deserialize;

use super::failure::{Failure, last_words};
use super::route::kubectl;

const LIMITS: Limits = Limits { deadline: Duration::from_secs(20), output_bytes: 64 * MIB };
const MOST_PODS: usize = 500;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pod {
    pub name: String,
    pub is_running: bool,
}

#[derive(Deserialize)]
struct List {
    items: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    metadata: Metadata,
    #[serde(default)]
    status: Status,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
}

#[derive(Default, Deserialize)]
struct Status {
    #[serde(default)]
    phase: String,
}

/// In order of name. A pod that is being deleted is still listed, so that its last calls are copied.
pub async fn list_pods(pods: &Pods, variables: &Variables) -> Result<Vec<Pod>, Failure> {
    let mut command = kubectl(pods, variables).map_err(Failure::new)?;
    command.args(["get", "pods", "--selector", &pods.selector, "--output", "json"]);
    let output = process::run(&mut command, LIMITS).await.map_err(Failure::new)?;
    if !output.status.success() {
        return Err(Failure::new(format_args!("kubectl cannot list its pods. {}", last_words(&output.stderr))));
    }
    let List { mut items } = serde_json::from_slice(&output.stdout)
        .map_err(|cause| Failure::new(format_args!("kubectl's list of pods cannot be read: {cause}")))?;
    items.retain(|item| is_a_pods_name(&item.metadata.name) && !["Succeeded", "Failed"].contains(&&*item.status.phase));
    if items.len() > MOST_PODS {
        return Err(Failure::new(format_args!("More than {MOST_PODS} pods match its selector")));
    }
    items.sort_by(|one, other| one.metadata.name.cmp(&other.metadata.name));
    Ok(items
        .into_iter()
        .map(|item| Pod { name: item.metadata.name, is_running: item.status.phase == "Running" })
        .collect())
}

/// It becomes an argument and a file's name.
fn is_a_pods_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
}
