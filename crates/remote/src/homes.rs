//! Gives each project one home: this machine if it has the project, and otherwise the host where it was first seen.
//!
//! The homes are kept in a file, so that a host which does not answer stays one, and every process agrees.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;

use forge_host::files::{self, Lock, MIB};
use forge_model::health::{Source, Warning};
use forge_model::ids::{HostName, WorkspaceName};
use forge_model::workspace::Workspace;
use forge_settings::Environment;
use serde::{Deserialize, Serialize};

use crate::clones::Clones;
use crate::layout::{Layout, Place};
use crate::project::Project;

/// What one machine has.
#[derive(Debug, Clone, PartialEq)]
pub struct Machine {
    pub host: HostName,
    /// `None` if nothing is known of it.
    pub workspaces: Option<Vec<(Workspace, Project)>>,
    /// It is shown, and takes no more claims.
    pub is_gone: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Home {
    host: HostName,
    folder: String,
    project: Project,
}

#[derive(Debug, Clone, Default)]
pub struct Arrangement {
    pub layouts: HashMap<HostName, Layout>,
    pub warnings: Vec<Warning>,
}

/// `machines` has this one first. With `shows_their_own`, the projects whose home is a host are shown too.
pub fn arrange(environment: &Environment, machines: &[Machine], shows_their_own: bool) -> Arrangement {
    let file = environment.hosts_folder().join("homes.json");
    let kept = || -> io::Result<Arrangement> {
        files::create_private_folder(&environment.hosts_folder())?;
        let _turn = Lock::wait_for(&file.with_extension("lock"))?;
        let text = files::read_optional_text(&file, 16 * MIB)?;
        let earlier: Vec<Home> = serde_json::from_str(text.as_deref().unwrap_or("[]"))?;
        let homes = choose(&earlier, machines);
        if homes != earlier {
            files::replace(&file, &serde_json::to_vec_pretty(&homes)?)?;
        }
        let arrangement = lay_out(homes, machines, shows_their_own);
        Clones::remember(environment, arrangement.layouts.values())?;
        Ok(arrangement)
    };
    match kept() {
        Ok(arrangement) => arrangement,
        // A guess could give a project a second home, so only this machine's own are shown.
        Err(error) => {
            let mut arrangement = lay_out(choose(&[], &machines[..1]), machines, false);
            let message = format!("The hosts' own projects are not shown: {}", files::describe(&error));
            arrangement.warnings.push(Warning::new(Source::Tasks, message).in_file(&file));
            arrangement
        }
    }
}

fn choose(earlier: &[Home], machines: &[Machine]) -> Vec<Home> {
    let still_stands = |home: &&Home| {
        // A command may be looking at other folders.
        if home.host.is_local() {
            return Path::new(&home.folder).is_dir();
        }
        let has_it = |all: &Vec<(Workspace, Project)>| all.iter().any(|(workspace, _)| workspace.path == home.folder);
        let is_unlisted_yet = |one: &Machine| Some(&one.host) == home.host.group().as_ref();
        machines.iter().any(|one| {
            (one.host == home.host && !one.is_gone && one.workspaces.as_ref().is_none_or(has_it))
                || is_unlisted_yet(one)
        })
    };
    let mut homes: Vec<Home> = earlier.iter().filter(still_stands).cloned().collect();
    // A clone with no tasks to be read, as a fresh one of bd's, is a home only for want of another.
    for is_readable in [true, false] {
        for machine in machines.iter().filter(|machine| !machine.is_gone) {
            add_homes_of(machine, &mut homes, |workspace| workspace.freshness.has_data() == is_readable);
        }
    }
    homes
}

fn add_homes_of(machine: &Machine, homes: &mut Vec<Home>, is_wanted: impl Fn(&Workspace) -> bool) {
    for (workspace, project) in machine.workspaces.iter().flatten().filter(|(workspace, _)| is_wanted(workspace)) {
        let own = Home { host: machine.host.clone(), folder: workspace.path.clone(), project: project.clone() };
        let takes_over = machine.host.is_local() && workspace.freshness.has_data();
        if takes_over {
            homes.retain(|home| home.host.is_local() || !home.project.is_the_same_as(project));
        }
        let is_a_clone = !takes_over && homes.iter().any(|home| home.project.is_the_same_as(project));
        match homes.iter_mut().find(|home| home.host == own.host && home.folder == own.folder) {
            Some(known) => *known = own,
            None if is_a_clone => {}
            None => homes.push(own),
        }
    }
}

fn lay_out(mut homes: Vec<Home>, machines: &[Machine], shows_their_own: bool) -> Arrangement {
    // A project that only a pod had is still shown for as long as that is.
    for machine in machines.iter().filter(|machine| machine.is_gone) {
        add_homes_of(machine, &mut homes, |_| true);
    }
    // This machine's own workspaces are always shown.
    let mut taken: HashSet<_> = machines[0].workspaces.iter().flatten().map(|(own, _)| own.name.clone()).collect();
    let mut shown: Vec<(&Home, WorkspaceName, String)> = Vec::new();
    for machine in machines.iter().filter(|machine| shows_their_own || machine.host.is_local()) {
        for (workspace, _) in machine.workspaces.iter().flatten() {
            let Some(home) = homes.iter().find(|home| home.host == machine.host && home.folder == workspace.path)
            else {
                continue;
            };
            let is_local = home.host.is_local();
            let is_free = is_local || (!taken.contains(&workspace.name) && !workspace.name.as_str().contains('@'));
            let name = if is_free { workspace.name.clone() } else { home.host.qualify(&workspace.name).into() };
            if is_local || taken.insert(name.clone()) {
                shown.push((home, name, if is_local { home.folder.clone() } else { home.host.place(&home.folder) }));
            }
        }
    }
    let mut arrangement = Arrangement::default();
    for Machine { host, workspaces, .. } in &machines[1..] {
        let mut layout = Layout::empty(host.clone());
        for (workspace, project) in workspaces.iter().flatten() {
            let is_home = |home: &Home| home.host == *host && home.folder == workspace.path;
            let own = shown.iter().find(|(home, ..)| is_home(home));
            match own.or_else(|| shown.iter().find(|(home, ..)| home.project.is_the_same_as(project))) {
                Some((home, name, path)) => layout.places.push(Place {
                    own_name: workspace.name.clone(),
                    own_folder: workspace.path.clone(),
                    name: name.clone(),
                    path: path.clone(),
                    is_home: is_home(home),
                }),
                None if shows_their_own => arrangement.warnings.extend(home_out_of_sight(&homes, project)),
                None => {}
            }
        }
        arrangement.layouts.insert(host.clone(), layout);
    }
    arrangement
}

fn home_out_of_sight(homes: &[Home], project: &Project) -> Option<Warning> {
    let home = homes.iter().find(|home| home.project.is_the_same_as(project))?;
    let (place, why) = match home.host.is_local() {
        true => (home.folder.clone(), "is not among the folders being read"),
        false => (home.host.place(&home.folder), "has not answered"),
    };
    Some(Warning::new(Source::Tasks, format!("A host's clone is not shown, because its home {place} {why}")))
}
