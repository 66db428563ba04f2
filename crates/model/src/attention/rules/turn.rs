use super::{Item, Need, Rank, Remedy, Rule, Situation, Tone};
use crate::action::Action;
use crate::task::AskKind;
use crate::worker::{TurnOutcome, Worker, WorkerState};

/// A worker has ended its turn with a question, or on an unfinished task, and nobody has replied.
pub struct Turn;

impl Rule for Turn {
    fn label(&self) -> &'static str {
        "It is your turn to reply"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        // An open decision on its task is the same cause, and has an item of its own.
        let decisions = fleet.open_asks(AskKind::Decision);
        let has_no_decision =
            |worker: &&Worker| decisions.iter().all(|(_, task)| Some(task.key()) != worker.task_key());
        fleet.workers_in(WorkerState::Idle).filter(has_no_decision).filter_map(|worker| item(worker, fleet)).collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::StopsWorker
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        let (Some(worker), Some(ended_at)) = (item.worker_id.clone(), item.since) else { return Vec::new() };
        let reply = item.pane.is_some().then(|| Remedy::Reply(worker.clone()));
        reply.into_iter().chain([Remedy::act("Needs no reply", Action::DismissTurn { worker, ended_at })]).collect()
    }

    fn tone(&self) -> Tone {
        Tone::Request
    }
}

fn item(worker: &Worker, fleet: &Situation<'_>) -> Option<Item> {
    let turn = worker.ended_turn.as_ref().filter(|turn| turn.needs_a_reply())?;
    let name = worker.full_name();
    let title = match turn.outcome {
        TurnOutcome::Asked => format!("{name} asks you something"),
        _ => format!("{name} has stopped with its task unfinished"),
    };
    let item = Item::new(Need::Turn, format!("{}:{}", worker.id, turn.at.as_millisecond()), title).with_worker(worker);
    let item = Item { since: Some(turn.at), last_words: Some(turn.last_words.clone()), ..item };
    Some(item.holding(worker.task(fleet.boards)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::attention::testing::{Scene, on};
    use crate::privacy::Redact;
    use crate::task::testing::NOW;
    use crate::worker::EndedTurn;
    use crate::worker::testing::worker;

    fn ending(outcome: TurnOutcome, worker: Worker) -> Worker {
        Worker { ended_turn: Some(EndedTurn { at: NOW, last_words: "Which one?".into(), outcome }), ..worker }
    }

    fn titles(workers: impl Into<Vec<Worker>>) -> Vec<String> {
        Scene::of(workers).items().into_iter().map(|item| item.title).collect()
    }

    #[test]
    fn it_ranks_like_a_prompt_and_its_worker_is_offered_no_task() {
        let workers = [
            ending(TurnOutcome::Asked, worker("web", WorkerState::Idle)),
            on("a", "api", WorkerState::Waiting),
            ending(TurnOutcome::Unfinished, on("urgent", "billing", WorkerState::Idle)),
        ];
        let expected = [
            "billing has stopped with its task unfinished; it holds a P0 and 2 tasks behind it",
            "api has waited 22 min for you; it holds a P2",
            "web asks you something",
        ];
        assert_eq!(titles(workers), expected);
    }

    #[test]
    fn one_that_finished_is_offered_a_task_and_one_that_goes_on_raises_nothing() {
        let after = |outcome| titles([ending(outcome, worker("web", WorkerState::Idle))]);
        assert_eq!(after(TurnOutcome::Finished), ["web is idle, and free is ready"]);
        assert_eq!(after(TurnOutcome::Dismissed), ["web is idle, and free is ready"]);
        assert_eq!(after(TurnOutcome::GoesOn), [""; 0]);
    }

    #[test]
    fn neither_an_alert_nor_a_viewer_gets_its_words() {
        let asker = ending(TurnOutcome::Asked, worker("web", WorkerState::Idle));
        let item = Scene::of([asker.clone()]).items().remove(0);
        assert_eq!(item.last_words.as_deref(), Some("Which one?"));
        assert_eq!(item.for_an_alert().last_words, None);
        let seen = Scene::of([asker.redacted()]).items().remove(0);
        assert_eq!((seen.id, seen.last_words.as_deref()), (item.id, Some("")));
    }
}
