//! Which machine a run's agent works on.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ids::HostName;
use crate::worker::Agent;

/// Where runs may work.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    /// In the project's home, with no look at any host.
    #[default]
    Home,
    /// On any machine that has the project, also one that comes later.
    Anywhere,
    /// Each is a host, a group of pods or `local`.
    Among(Vec<HostName>),
}

/// A machine that has the project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub host: HostName,
    /// The project's folder there, unless it is the home.
    pub clone: Option<String>,
    pub agents: Vec<Agent>,
    pub free_places: usize,
}

impl Placement {
    pub fn admits(&self, host: &HostName) -> bool {
        match self {
            Self::Home => host.is_local(),
            Self::Anywhere => true,
            Self::Among(names) => names.iter().any(|name| host.is_meant_by(name.as_str())),
        }
    }

    /// Those that could do the work if they had a free place. A command needs no `agent`.
    pub fn able<'a>(&self, sites: &'a [Site], agent: Option<Agent>) -> Vec<&'a Site> {
        let has_the_agent = |site: &Site| agent.is_none_or(|agent| site.agents.contains(&agent));
        sites.iter().filter(|site| self.admits(&site.host) && has_the_agent(site)).collect()
    }

    /// The site with a free place that has the fewest of the runs which are `at_work`, and then the most room.
    pub fn choose<'a>(&self, sites: &'a [Site], agent: Option<Agent>, at_work: &[&HostName]) -> Option<&'a Site> {
        let load = |site: &Site| at_work.iter().filter(|host| ***host == site.host).count();
        let free = self.able(sites, agent).into_iter().filter(|site| site.free_places > 0);
        free.min_by_key(|site| (load(site), Reverse(site.free_places), site.host.is_local()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_are_spread_over_the_sites_that_have_the_agent_and_a_free_place() {
        let site = |host: &str, agents: &[Agent], free_places| Site {
            host: host.into(),
            clone: None,
            agents: agents.into(),
            free_places,
        };
        let codex = [Agent::Codex];
        let sites =
            [site("local", &codex, 2), site("full", &codex, 0), site("bare", &[], 9), site("pods:a", &codex, 2)];
        let chosen = |placement: Placement, at_work: &[&HostName]| {
            placement.choose(&sites, Some(Agent::Codex), at_work).map(|site| site.host.as_str())
        };
        assert_eq!(chosen(Placement::Anywhere, &[]), Some("pods:a"));
        assert_eq!(chosen(Placement::Anywhere, &[&sites[3].host]), Some("local"));
        assert_eq!(chosen(Placement::Among(vec!["pods".into()]), &[&sites[3].host]), Some("pods:a"));
        assert_eq!(chosen(Placement::Among(vec!["full".into(), "bare".into()]), &[]), None);
    }
}
