use super::Need;
use crate::action::Action;
use crate::attention::item::Item;
use crate::attention::remedy::Remedy;
use crate::attention::rule::{Rank, Rule, Tone};
use crate::attention::situation::Situation;
use crate::format::{counted, some_of};
use crate::host;

/// A host does not answer, or a pod has gone with claims that only its own clone had.
pub struct Host;

impl Rule for Host {
    fn label(&self) -> &'static str {
        "A host does not answer"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        // A cluster that cannot be asked is the cause of all its pods' silence.
        let has_a_silent_group =
            |host: &host::Host| host.name.group().is_some_and(|own| fleet.silent_host(&own).is_some());
        let silent = fleet.hosts.iter().filter(|host| host.is_in_trouble() && !has_a_silent_group(host));
        let gone = fleet.hosts.iter().filter(|host| host.is_gone && !host.claimed.is_empty());
        silent.map(of_a_silent_host).chain(gone.map(of_a_gone_pod)).collect()
    }

    fn rank(&self, item: &Item) -> Rank {
        // The work there goes on, and a host that is switched off must not sit above every prompt.
        if item.is_dismissable { Rank::StopsTask } else { Rank::StopsWorker }
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        let dismiss = || Remedy::act("Dismiss", Action::Dismiss(item.worker_ids.clone()));
        item.is_dismissable.then(dismiss).into_iter().collect()
    }

    fn tone(&self) -> Tone {
        Tone::Failure
    }

    fn alert_title(&self, item: &Item) -> String {
        match &item.host {
            Some(host) if !item.is_dismissable => format!("{host} does not answer"),
            _ => item.title.clone(),
        }
    }
}

fn of_a_silent_host(host: &host::Host) -> Item {
    let name = &host.name;
    let rows = match host.workers {
        None | Some(0) => String::new(),
        Some(count) => format!(", so what is shown of its {} is old", counted(count, "worker")),
    };
    let title = format!("{name} does not answer{rows}. {}", host.problem.as_deref().unwrap_or_default());
    Item { host: Some(name.clone()), since: host.as_of, ..Item::new(Need::Host, name, title.trim_end().into()) }
}

fn of_a_gone_pod(host: &host::Host) -> Item {
    let name = &host.name;
    let ids: Vec<_> = host.claimed.iter().map(|task| &task.id).collect();
    let title = format!("{name} is gone, and had claimed {}. That work is ready again", some_of(&ids));
    let first = host.claimed.first();
    Item {
        host: Some(name.clone()),
        since: host.as_of,
        bead: first.map(|task| task.id.clone()),
        workspace: first.map(|task| task.workspace.clone()),
        // It stands for all the workers that the pod had.
        worker_ids: vec![name.qualify("all").into()],
        is_dismissable: true,
        ..Item::new(Need::Host, format!("{name}:gone"), title)
    }
}

#[cfg(test)]
mod tests {
    use crate::attention::testing::{Scene, on};
    use crate::host::Host;
    use crate::task::testing::NOW;
    use crate::worker::{Worker, WorkerState};

    fn silent(name: &str) -> Host {
        Host { problem: Some("ssh said: secret".into()), workers: Some(2), ..Host::named(name.into()) }
    }

    #[test]
    fn a_silent_host_is_one_item_whatever_its_workers_were_doing() {
        let stale = |worker| Worker { host: "big".into(), stale_since: Some(NOW), ..worker };
        let mut scene = Scene::of([on("a", "one", WorkerState::Waiting), on("b", "two", WorkerState::Dead)].map(stale));
        scene.hosts = vec![silent("big"), Host { is_connecting: true, ..silent("new") }];
        let expected = "host:big | big does not answer, so what is shown of its 2 workers is old. ssh said: secret";
        assert_eq!(scene.lines(), [expected]);
        assert_eq!(scene.items()[0].for_an_alert().title, "big does not answer");
    }

    #[test]
    fn a_silent_cluster_hides_its_pods() {
        let mut scene = Scene::of([]);
        scene.hosts = ["pods", "pods:a", "pods:b"].map(silent).into();
        assert_eq!(scene.items().iter().map(|item| item.id.as_str()).collect::<Vec<_>>(), ["host:pods"]);
    }
}
