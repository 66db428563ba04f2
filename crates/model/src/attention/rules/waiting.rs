use super::{Item, Need, Rank, Remedy, Rule, Situation};
use crate::format::span;
use crate::ids::{CauseId, WorkerId};
use crate::privacy::Redact;
use crate::worker::{Prompt, PromptKind, Worker, WorkerState};

/// A shorter wait is not put in the title, which would change every second.
const LEAST_SECONDS_TOLD: i64 = 60;

/// A worker has stopped at a prompt, or an error has ended its turn.
pub struct Waiting;

impl Rule for Waiting {
    fn label(&self) -> &'static str {
        "A worker waits at a prompt"
    }

    fn items(&self, fleet: &Situation<'_>) -> Vec<Item> {
        fleet.workers_in(WorkerState::Waiting).map(|worker| item(worker, fleet)).collect()
    }

    fn rank(&self, _: &Item) -> Rank {
        Rank::StopsWorker
    }

    fn remedies(&self, item: &Item, _: &Situation<'_>) -> Vec<Remedy> {
        match &item.prompt {
            _ if item.pane.is_none() => Vec::new(),
            Some(prompt) if prompt.kind == PromptKind::Error => vec![Remedy::Message(item.worker_ids.clone())],
            Some(_) => vec![Remedy::AnswerPrompt],
            None => Vec::new(),
        }
    }

    fn redacted_id(&self, item: &Item) -> CauseId {
        let Some(worker) = &item.worker_id else { return item.id.clone() };
        Need::Waiting.cause(subject(worker, item.prompt.redacted().as_ref()))
    }
}

fn item(worker: &Worker, fleet: &Situation<'_>) -> Item {
    let name = worker.full_name();
    let wanted = worker.prompt.as_ref().map_or("you", |prompt| prompt.kind.wanted());
    let title = match worker.state_since {
        Some(since) if fleet.now.as_second() - since.as_second() >= LEAST_SECONDS_TOLD => {
            format!("{name} has waited {} for {wanted}", span(since, fleet.now))
        }
        _ => format!("{name} waits for {wanted}"),
    };
    let item = Item::new(Need::Waiting, subject(&worker.id, worker.prompt.as_ref()), title);
    Item { prompt: worker.prompt.clone(), ..item }.with_worker(worker).holding(worker.task(fleet.boards))
}

/// Each prompt is a new cause.
fn subject(worker: &WorkerId, prompt: Option<&Prompt>) -> String {
    let Some(prompt) = prompt else { return worker.to_string() };
    // A resized pane wraps the same prompt anew.
    let unwrapped: String = prompt.text.split_whitespace().collect();
    format!("{worker}:{:08x}", crc32fast::hash(unwrapped.as_bytes()))
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;
    use crate::attention::testing::Scene;
    use crate::task::testing::NOW;
    use crate::worker::testing::worker;

    #[test]
    fn the_wait_is_told_from_its_first_minute() {
        let title = |seconds| {
            let state_since = Some(NOW - SignedDuration::from_secs(seconds));
            Scene::of([Worker { state_since, ..worker("api", WorkerState::Waiting) }]).items().remove(0).title
        };
        assert_eq!(
            [-90, 59, 60].map(title),
            ["api waits for you", "api waits for you", "api has waited 1 min for you"]
        );
    }

    #[test]
    fn the_id_goes_by_the_prompts_words_and_is_known_without_them() {
        let item = |text: &str| {
            let prompt = Some(Prompt::without_options(PromptKind::Error, text.into()));
            Scene::of([Worker { prompt, ..worker("api", WorkerState::Waiting) }]).items().remove(0)
        };
        assert_eq!(item("1234 567\n89").id.as_str(), "waiting:api:cbf43926");
        assert_eq!(item("secret").redacted_id(), item("").id);
    }
}
