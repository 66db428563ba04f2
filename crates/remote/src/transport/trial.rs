//! Tries a host once, for a person who is adding it.

use std::time::Duration;

use forge_host::process::Variables;
use forge_model::format::{counted, shorten};
use forge_settings::{HostSetting, HostWay};

use super::failure::Failure;
use super::line::Line;
use super::pods::list_pods;
use super::route::Route;
use crate::wire::lines;
use crate::wire::messages::{FromPeer, Hello, ToPeer};

const TIMEOUT: Duration = Duration::from_secs(15);

/// Says what answered.
pub async fn try_host(setting: &HostSetting, variables: &Variables) -> Result<String, Failure> {
    let HostWay::Kubectl(pods) = &setting.way else {
        return try_route(&Route { setting: setting.clone(), pod: None }, variables).await;
    };
    let all = list_pods(pods, variables).await?;
    let Some(first) = all.iter().find(|pod| pod.is_running) else {
        return Ok(format!("No running pod matches {} yet", pods.selector));
    };
    let answer = try_route(&Route { setting: setting.clone(), pod: Some(first.name.clone()) }, variables).await?;
    Ok(format!("It has {}. {answer} in {}", counted(all.len(), "pod"), first.name))
}

async fn try_route(route: &Route, variables: &Variables) -> Result<String, Failure> {
    let mut line = Line::open(route, variables).await?;
    let hello = Hello { workspaces: route.setting.workspaces.clone(), ..Hello::default() };
    for message in [ToPeer::Hello(hello), ToPeer::Ping] {
        // A peer that cannot start may have ended already, and its last words say why.
        let _ = lines::write(&mut line.input, &message).await;
    }
    let Ok(Ok(Some(answer))) = tokio::time::timeout(TIMEOUT, lines::read(&mut line.output, || {})).await else {
        return Err(line.program.lost().await);
    };
    match serde_json::from_slice(&answer) {
        Ok(FromPeer::Failed(cause)) => Err(Failure::of_its_node(&cause)),
        Ok(_) => Ok(format!("FORGE {} answers", shorten(&line.greeting.version, 40))),
        Err(_) => Err(Failure::of_nonsense(&answer)),
    }
}
