//! Finds what holds a running agent back, so that it has no more permissions once it is restored.
//!
//! What only loosens, such as a flag that skips all prompts, is left behind.

use std::path::Path;

use forge_model::worker::{Agent, Restraints};

use crate::invocation::Restraining;
use crate::programs;

/// Programs that confine what they start, or start it as someone else.
const JAILS: [&str; 11] =
    ["bwrap", "firejail", "nsjail", "sandbox-exec", "srt", "sudo", "doas", "su", "runuser", "chroot", "proot"];
/// In whose name a worker changes tasks, and which. A tracker lets only that name close them.
const TRACKER_VARIABLES: [&str; 5] = ["FORGE_ACTOR", "BEADS_ACTOR", "BD_ACTOR", "BEADS_DIR", "FORGE_WORKSPACE"];
const GATEWAY_VARIABLES: [&str; 3] = ["ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"];
/// So many of a screen's last lines are below its input box.
const FOOTER_LINES: usize = 6;

fn restraining(agent: Agent) -> Restraining {
    programs::of(agent).launch().map(|launch| launch.restraining()).unwrap_or_default()
}

/// The variables to note of a running agent.
pub fn variables(agent: Agent) -> impl Iterator<Item = &'static str> {
    TRACKER_VARIABLES.into_iter().chain(GATEWAY_VARIABLES).chain(restraining(agent).variables.iter().copied())
}

/// `above` are the programs between its pane and the agent.
pub fn of(agent: Agent, arguments: &[String], variables: Vec<(String, String)>, above: &[&str]) -> Restraints {
    let jail = JAILS.into_iter().find(|jail| above.iter().any(|program| Path::new(program).ends_with(jail)));
    let (gateways, variables): (Vec<_>, _) =
        variables.into_iter().partition(|(name, _)| GATEWAY_VARIABLES.contains(&name.as_str()));
    Restraints {
        gateway: gateways.first().map(|(name, address)| (name.clone(), host_of(address).into())),
        arguments: restraining_arguments(restraining(agent), arguments),
        variables,
        obstacle: jail.map(|jail| format!("it ran under {jail}")),
    }
}

/// For an agent that FORGE has not started itself.
pub fn obstacle_if_started_by_hand(agent: Agent) -> Option<String> {
    restraining(agent).are_hidden.then(|| format!("{} hides the flags that it was started with", agent.title()))
}

/// The rest of an address can hold a key.
pub fn host_of(address: &str) -> &str {
    let authority =
        address.split_once("://").map_or(address, |(_, rest)| rest).split(['/', '?']).next().unwrap_or_default();
    authority.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default()
}

/// Each flag and each value is a word of its own.
fn restraining_arguments(known: Restraining, arguments: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut words = arguments.iter().map(String::as_str).take_while(|&word| word != "--").peekable();
    while let Some(word) = words.next() {
        let (flag, attached) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
        let strict_values = known.modes.iter().find(|(own, _)| *own == flag).map(|(_, values)| values);
        if known.switches.contains(&flag) {
            kept.push(word);
        } else if known.options.contains(&flag) || strict_values.is_some() {
            let value = attached.or_else(|| words.next());
            let value = value.filter(|value| strict_values.is_none_or(|strict| strict.contains(value)));
            kept.extend(value.into_iter().flat_map(|value| [flag, value]));
        } else if known.lists.contains(&flag) {
            kept.extend([flag].into_iter().chain(attached));
            kept.extend(std::iter::from_fn(|| words.next_if(|next| attached.is_none() && !next.starts_with('-'))));
        }
    }
    kept.into_iter().map(Into::into).collect()
}

/// Adds a strict mode that a person has switched it to since it started.
pub fn add_mode_on_screen(restraints: &mut Restraints, agent: Agent, screen: &str) {
    let footer: Vec<&str> = screen.trim_end().lines().rev().take(FOOTER_LINES).collect();
    let mut modes = restraining(agent).modes_on_screen.iter();
    let Some((_, [flag, value])) = modes.find(|(words, _)| footer.iter().any(|line| line.contains(words))) else {
        return;
    };
    let arguments = &mut restraints.arguments;
    if let Some(place) = arguments.iter().position(|word| word == flag) {
        arguments.drain(place..(place + 2).min(arguments.len()));
    }
    arguments.extend([flag, value].map(ToString::to_string));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(agent: Agent, line: &str) -> String {
        let arguments: Vec<String> = line.split(' ').map(Into::into).collect();
        of(agent, &arguments, Vec::new(), &[]).arguments.join(" ")
    }

    #[test]
    fn what_holds_an_agent_back_is_kept_and_what_frees_it_is_not() {
        let claude = |line| kept(Agent::ClaudeCode, line);
        assert_eq!(claude("claude --dangerously-skip-permissions --allowedTools Bash --model opus hello"), "");
        assert_eq!(claude("claude --permission-mode bypassPermissions"), "");
        assert_eq!(claude("claude --permission-mode=plan hello"), "--permission-mode plan");
        assert_eq!(claude("claude --disallowedTools Bash Edit --model opus"), "--disallowedTools Bash Edit");
        assert_eq!(claude("claude --tools=Read hello -- --bare"), "--tools Read");
        assert_eq!(kept(Agent::Codex, "codex --yolo -s read-only -c a=b hello"), "-s read-only -c a=b");
        assert_eq!(kept(Agent::Codex, "codex --sandbox danger-full-access"), "");
        assert_eq!(kept(Agent::Gemini, "node gemini -y -s"), "-s");
    }

    #[test]
    fn a_jail_is_an_obstacle() {
        let under = |program| of(Agent::Codex, &[], Vec::new(), &["-bash", program]).obstacle;
        assert_eq!(under("/usr/bin/bwrap").unwrap(), "it ran under bwrap");
        assert_eq!(under("/usr/bin/env"), None);
    }

    #[test]
    fn a_mode_in_the_footer_replaces_the_one_that_it_started_in() {
        let mut restraints =
            Restraints { arguments: vec!["--permission-mode".into(), "dontAsk".into()], ..Default::default() };
        add_mode_on_screen(
            &mut restraints,
            Agent::ClaudeCode,
            "❯\n────────\n  ⏸ plan mode on (shift+tab to cycle)\n\n",
        );
        assert_eq!(restraints.arguments, ["--permission-mode", "plan"]);
    }
}
