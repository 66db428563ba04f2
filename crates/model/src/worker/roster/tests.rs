use std::sync::Arc;

use super::*;
use crate::task::testing::NOW;
use crate::worker::testing::{pane, worker};
use crate::worker::{
    Agent, AgentProcess, Conversation, Input, LastWords, PaneId, Screen, SeenScreen, ServerEnd, WorkerState,
};

/// Its conversation is named after its session.
fn agent(number: u32, session: &str) -> Pane {
    let said = LastWords {
        at: NOW,
        text: None,
        asks_something: false,
        are_to_a_person: true,
        began_a_job: false,
        restarts_at: None,
    };
    let conversation = Conversation::new(session.into(), Certainty::Exact.because("A test says so"));
    let conversation = Some(Conversation { last_words: Some(said), ..conversation });
    let process = AgentProcess { conversation, ..AgentProcess::new(Agent::ClaudeCode, 9) };
    let screen = Screen { input: Some(Input::Empty), ..Screen::default() };
    let screen = Some(SeenScreen { screen, since: None, limit_ends_at: None });
    Pane { screen, ..pane(number, session, Occupant::Agent(Box::new(process))) }
}

fn shell() -> Pane {
    pane(9, "shell", Occupant::Person)
}

fn after_a_reboot(pane: Pane) -> Pane {
    Pane { id: PaneId { server_pid: 8, ..pane.id }, ..pane }
}

/// The names of those that are lost after these looks, which are `seconds` apart.
fn lost(is_watched: bool, seconds: i64, looks: &[&[Pane]]) -> Vec<String> {
    let mut roster = Vec::new();
    let mut before = 0;
    for (step, &panes) in (0..).zip(looks) {
        let in_pane = |pane: &Pane| Worker {
            id: pane.id.worker(),
            pane: Some(pane.id.target()),
            conversation: Some(pane.session.as_str().into()),
            ..worker(&pane.session, WorkerState::Idle)
        };
        let server_end = panes.is_empty().then(|| ServerEnd { panes: before, agents: Vec::new() });
        let fleet = Arc::new(Fleet { panes: panes.into(), server_end, ..Fleet::default() });
        let observed = Observed { workers: panes.iter().map(in_pane).collect(), fleet, ..Observed::default() };
        roster = updated(&roster, &observed, is_watched, NOW + SignedDuration::from_secs(step * seconds));
        before = panes.len();
    }
    roster.iter().filter_map(Remembered::restorable).map(|one| one.name).collect()
}

#[test]
fn those_that_go_with_their_server_are_lost_until_their_conversation_runs_again() {
    let fleet = [agent(1, "a"), agent(2, "b")];
    assert_eq!(lost(false, 1, &[&fleet, &[]]), ["a", "b"]);
    assert_eq!(lost(true, 1, &[&fleet, &[after_a_reboot(shell())]]), ["a", "b"]);
    assert_eq!(lost(false, 1, &[&fleet, &[], &[after_a_reboot(agent(1, "b"))]]), ["a"]);
    assert_eq!(lost(false, 15 * 86_400, &[&fleet, &[], &[]]), [""; 0]);
}

#[test]
fn one_that_a_person_ended_is_not_lost() {
    let fleet = [agent(1, "a"), agent(2, "b")];
    let exited = |status| [pane(1, "a", Occupant::Exited { status, agent: None }), agent(2, "b")];
    assert_eq!(lost(true, 1, &[&fleet, &[agent(2, "b"), shell()], &[]]), ["b"]);
    assert_eq!(lost(true, 1, &[&fleet, &exited(Some(0)), &[]]), ["b"]);
    assert_eq!(lost(true, 1, &[&fleet, &exited(None), &[]]), ["a", "b"]);
    assert_eq!(lost(true, 1, &[&fleet[..1], &[]]), [""; 0]);
}

#[test]
fn agents_that_end_together_are_lost_only_if_their_server_soon_follows() {
    let fleet = [agent(1, "a"), agent(2, "b"), shell()];
    assert_eq!(lost(true, 1, &[&fleet, &[shell()], &[shell()], &[]]), ["a", "b"]);
    assert_eq!(lost(true, 11, &[&fleet, &[shell()], &[shell()], &[]]), [""; 0]);
}

#[test]
fn a_headless_agent_is_not_remembered() {
    assert_eq!(lost(false, 1, &[&[Pane { screen: None, ..agent(1, "a") }], &[]]), [""; 0]);
}
